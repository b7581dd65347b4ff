//go:build !linux

package sqlite

import "os"

// bootID is unknown here, so the arbiter syncs every grant.
func bootID() string { return "" }

// syncData also flushes the drive's cache on macOS, since Sync uses F_FULLFSYNC.
func syncData(file *os.File) error { return file.Sync() }
