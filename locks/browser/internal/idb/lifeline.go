//go:build js

package idb

import (
	"github.com/hack-pad/safejs"

	"github.com/tabonce/tabonce/internal/jsx"
)

// A lifeline's owner opens it at the higher version, and a probe at the lower.
const (
	probeVersion = 1
	ownerVersion = 2
)

// NewLifeline returns an empty database that shows its tab to be alive for as
// long as it is open. Each probe of it leads to a call of probed.
func NewLifeline(name string, probed, lost func()) *Kept {
	return &Kept{Name: name, Version: ownerVersion, OnReopen: probed, OnLoss: lost}
}

// Remove deletes a database, and calls done when that has ended either way.
func Remove(name string, done func()) {
	callFactory("deleteDatabase", []any{name}, nil, func(safejs.Value, error) { done() })
}

// Probe reports whether a lifeline is gone, and deletes it if so. It waits while
// the owner is blocked or frozen, and never takes an error for proof.
//
// A deletion that succeeds proves nothing by itself, since a running owner allows
// it. But such an owner has by then asked to open the database again.
func Probe(name string, done func(gone bool)) {
	callFactory("deleteDatabase", []any{name}, nil, func(_ safejs.Value, err error) {
		if err != nil {
			done(false)
			return
		}
		awaitOwner(name, done)
	})
}

// awaitOwner opens the database twice, below its owner's version. An owner that
// came first makes the first open fail. One that is still in the queue is ahead
// of the second open, and must disturb the first connection to get its turn.
func awaitOwner(name string, done func(gone bool)) {
	callFactory("open", []any{name, probeVersion}, nil, func(first safejs.Value, err error) {
		if err != nil {
			done(false)
			return
		}
		disturbed := false
		stop := jsx.Listen(first, "versionchange", func(safejs.Value) {
			disturbed = true
			_, _ = first.Call("close")
		})
		stopClose := jsx.Listen(first, "close", func(safejs.Value) { disturbed = true })
		callFactory("open", []any{name, probeVersion}, nil, func(second safejs.Value, err error) {
			stop()
			stopClose()
			_, _ = first.Call("close")
			if err != nil {
				done(false)
				return
			}
			if _, _ = second.Call("close"); disturbed { // by another probe, or by code that deletes every database
				awaitOwner(name, done)
				return
			}
			Remove(name, func() {})
			done(true)
		})
	})
}
