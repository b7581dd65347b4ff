// Package site gives the commands the files that browsers load. With the build
// tag embed they are inside the binary. Without it, as after `go install`, they
// are built at start-up, since no build output is committed.
package site
