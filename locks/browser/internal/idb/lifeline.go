//go:build js

package idb

import (
	"errors"

	"github.com/hack-pad/safejs"

	"github.com/tabonce/tabonce/internal/browser/jsx"
	"github.com/tabonce/tabonce/internal/browser/page"
)

// The versions at which a lifeline is opened.
const (
	// An open at barrierVersion only waits for the requests ahead of it in the browser's queue. It
	// then fails, so it leaves no connection behind if the page is unloaded.
	barrierVersion = 1
	probeVersion   = 2
	ownerVersion   = 3
)

// probing has a function that closes each probe's connection. Firefox would keep
// one open after its page is gone, and no other tab could then probe that lifeline.
var probing = map[*bool]func(){}

func init() {
	page.Watch(func(_, to page.State) {
		for _, closeConnection := range probing {
			if to >= page.Frozen {
				closeConnection()
			}
		}
	})
}

// NewLifeline returns an empty database that shows its tab to be alive for as
// long as it is open. Each probe of it leads to a call of probed.
func NewLifeline(name string, probed, lost func()) *KeepOpen {
	return &KeepOpen{Name: name, Version: ownerVersion, OnReopen: probed, OnLoss: lost}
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

// awaitOwner opens the database twice, below its owner's version. If the owner has reopened it
// already, the first open fails. If the owner's request is still queued, it is ahead of the
// second open, and its upgrade sends the first connection a versionchange event. If neither
// happens, there is no owner.
func awaitOwner(name string, done func(gone bool)) {
	callFactory("open", []any{name, probeVersion}, nil, func(first safejs.Value, err error) {
		if err != nil {
			done(false)
			return
		}
		interrupted := false
		closeFirst := func() {
			interrupted = true
			_, _ = first.Call("close")
		}
		probing[&interrupted] = closeFirst
		stop := jsx.Listen(first, "versionchange", func(safejs.Value) { closeFirst() })
		stopClose := jsx.Listen(first, "close", func(safejs.Value) { closeFirst() })
		callFactory("open", []any{name, barrierVersion}, nil, func(second safejs.Value, err error) {
			stop()
			stopClose()
			delete(probing, &interrupted)
			if _, _ = first.Call("close"); err == nil {
				_, _ = second.Call("close")
			}
			switch {
			case interrupted: // by the owner, another probe, or code that deletes every database
				awaitOwner(name, done)
			case errors.Is(err, ErrNewer):
				Remove(name, func() {})
				done(true)
			default:
				done(false)
			}
		})
	})
}
