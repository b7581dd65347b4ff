// Package samples has the Go that the demo's cards show, a file for each job.
// Each file stands alone, so that a reader can paste it.
package samples
