//go:build js

// Package browser gives a Go program in a page or worker the locks that it
// shares with the other tabs of its browser profile and origin.
//
// The back end is chosen once: navigator.locks where that exists, else the
// fallback. They do not exclude each other, so no error ever switches it.
//
// A page gives up its locks when it is left, since the back/forward cache would
// keep them from everyone else. Their contexts end with locks.ErrLost, and
// requests that were waiting queue again if the page returns.
package browser

import (
	"cmp"
	"fmt"
	"sync"

	"github.com/hack-pad/safejs"

	"github.com/tabonce/tabonce/internal/browser/jsx"
	"github.com/tabonce/tabonce/internal/browser/page"
	"github.com/tabonce/tabonce/locks"
	"github.com/tabonce/tabonce/locks/remote"
)

// DefaultURL is where the arbiter is looked for, unless Options name a URL.
const DefaultURL = "/tabonce/ws"

// A Fallback is a back end for browsers that have no navigator.locks.
type Fallback string

const (
	// Arbiter is a WebSocket handler on your server. It is the default.
	Arbiter Fallback = "arbiter"
	// Local keeps the locks in IndexedDB, and needs no server.
	Local Fallback = "local"
)

// Options choose the back end. The zero value suits most programs.
type Options struct {
	// Fallback must be the same in all tabs: one that differs from the live tabs is refused.
	Fallback Fallback
	// URL is where the arbiter is mounted: relative to the page or worker, or
	// absolute with the scheme http, https, ws or wss.
	URL string
	// ForceFallback passes over native locks. Every tab must do the same, for a
	// lock on one back end does not exclude a lock on the other.
	ForceFallback bool
	// ForceArbiter is ForceFallback with the arbiter.
	ForceArbiter bool
	// AcrossDevices asks the arbiter for the locks of the signed-in user, which all of
	// that user's browsers share. The arbiter needs a User hook. These locks are apart
	// from the browser's own, and need no IndexedDB. Without the hook or a user, requests
	// fail with remote.ErrRefused, and a later one tries again.
	AcrossDevices bool
	// ClientID stands for this program in a fallback's snapshots. The default is random.
	ClientID string
}

var opened = struct {
	sync.Mutex
	managers map[Options]*locks.Manager
	states   map[*locks.Manager]*stateWatchers
}{managers: map[Options]*locks.Manager{}, states: map[*locks.Manager]*stateWatchers{}}

// Open returns the Manager for opts, the same one each time. It neither blocks
// nor connects: it fails only for bad options, and the first request reports
// what else is wrong.
func Open(opts Options) (*locks.Manager, error) {
	opts, err := opts.resolve()
	if err != nil {
		return nil, err
	}
	opened.Lock()
	defer opened.Unlock()
	if opened.managers[opts] == nil {
		watchers := &stateWatchers{state: remote.Idle}
		var backend locks.Backend
		switch opts.Fallback {
		case Arbiter:
			backend = openArbiter(opts, watchers.set)
		case Local:
			backend = openLocal(opts)
		default:
			backend = openNative()
		}
		m := locks.New(backend)
		opened.managers[opts], opened.states[m] = m, watchers
	}
	return opened.managers[opts], nil
}

// resolve picks the back end and clears the options that it ignores, so that equivalent
// options share one Manager. An empty Fallback in the result means native locks.
func (o Options) resolve() (Options, error) {
	switch {
	case o.Fallback != "" && o.Fallback != Arbiter && o.Fallback != Local:
		return o, fmt.Errorf(`%w: the fallback %q is neither "arbiter" nor "local"`, locks.ErrInvalid, string(o.Fallback))
	case o.Fallback == Local && o.ForceArbiter:
		return o, fmt.Errorf(`%w: the fallback is "local", yet the arbiter is forced`, locks.ErrInvalid)
	case !o.ForceFallback && !o.ForceArbiter && !o.AcrossDevices && HasNative():
		return Options{}, nil
	case o.Fallback == Local && !o.AcrossDevices:
		return Options{Fallback: Local, ClientID: o.ClientID}, nil
	}
	url, err := socketURL(cmp.Or(o.URL, DefaultURL))
	return Options{Fallback: Arbiter, URL: url, AcrossDevices: o.AcrossDevices, ClientID: o.ClientID}, err
}

// HasNative reports whether navigator.locks is there, and is the browser's own
// and not tabonce's polyfill.
func HasNative() bool {
	manager := jsx.Global("navigator", "locks")
	if !jsx.Truthy(manager) {
		return false
	}
	mark := jsx.Must(jsx.Global("Symbol").Call("for", "tabonce.polyfill"))
	return !jsx.Truthy(jsx.Must(jsx.Global("Reflect").Call("has", manager, mark)))
}

func openNative() locks.Backend {
	n := newNative()
	onLeaving(n.suspend, n.resume)
	return n
}

func openArbiter(opts Options, onState func(remote.State)) locks.Backend {
	t, p := &transport{url: opts.URL}, &profile{}
	cfg := remote.Config{Transport: t, ClientID: opts.ClientID, AcrossDevices: opts.AcrossDevices, OnState: onState, WhenAwake: whenAwake}
	if !opts.AcrossDevices {
		t.profile, cfg.Browser = p, p
	}
	client := remote.New(cfg)
	wake := whenAwake(client.Wake)
	p.probed, p.lost, p.moved = whenAwake(client.Probed), client.LoseLifeline, client.Reconnect

	onLeaving(client.Suspend, client.Resume)
	page.Watch(func(_, to page.State) {
		if client.SetFrozen(to == page.Frozen); to < page.Frozen {
			wake()
		}
	})
	jsx.Listen(safejs.Global(), "online", func(safejs.Value) { wake() })
	p.wakeOthers = joinWakeChannel(wake)
	return client
}
