//go:build js

// Package browser gives a Go program in a page or worker the locks that it
// shares with the other tabs of its browser profile and origin.
//
// The back end is chosen once: navigator.locks where that exists, else the
// arbiter. The two do not exclude each other, so no error ever switches it.
//
// A page gives up its locks when it is left, since the back/forward cache would
// keep them from everyone else. Their contexts end with locks.ErrLost, and
// requests that were waiting queue again if the page returns.
package browser

import (
	"cmp"
	"sync"

	"github.com/hack-pad/safejs"

	"github.com/tabonce/tabonce/internal/jsx"
	"github.com/tabonce/tabonce/internal/page"
	"github.com/tabonce/tabonce/locks"
	"github.com/tabonce/tabonce/locks/remote"
)

// DefaultURL is where the arbiter is looked for, unless Options name a URL.
const DefaultURL = "/tabonce/ws"

// Options choose the back end. The zero value suits most programs.
type Options struct {
	// URL is where the arbiter is mounted: relative to the page or worker, or
	// absolute with the scheme http, https, ws or wss.
	URL string
	// ForceArbiter passes over native locks. Every tab must do the same, for a
	// lock on one back end does not exclude a lock on the other.
	ForceArbiter bool
	// AcrossDevices asks the arbiter for the locks of the signed-in user, which
	// all of that user's browsers share. The arbiter needs a User hook.
	AcrossDevices bool
	// ClientID stands for this program in the arbiter's snapshots. The default is random.
	ClientID string
}

var opened = struct {
	sync.Mutex
	managers map[Options]*locks.Manager
	states   map[*locks.Manager]*stateFeed
}{managers: map[Options]*locks.Manager{}, states: map[*locks.Manager]*stateFeed{}}

// Open returns the Manager for opts, the same one each time. It neither blocks
// nor connects: it fails only for a bad URL, and the first request reports
// what else is wrong.
func Open(opts Options) (*locks.Manager, error) {
	native := !opts.ForceArbiter && !opts.AcrossDevices && HasNative()
	if native {
		opts = Options{}
	} else {
		url, err := socketURL(cmp.Or(opts.URL, DefaultURL))
		if err != nil {
			return nil, err
		}
		opts.URL, opts.ForceArbiter = url, true
	}

	opened.Lock()
	defer opened.Unlock()
	if opened.managers[opts] == nil {
		feed := &stateFeed{state: remote.Idle}
		var backend locks.Backend
		if native {
			backend = openNative()
		} else {
			backend = openArbiter(opts, feed.set)
		}
		m := locks.New(backend)
		opened.managers[opts], opened.states[m] = m, feed
	}
	return opened.managers[opts], nil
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
	p.client, p.wake = client, whenAwake(client.Wake)

	onLeaving(client.Suspend, client.Resume)
	page.Watch(func(_, to page.State) {
		if client.SetFrozen(to == page.Frozen); to < page.Frozen {
			p.wake()
		}
	})
	jsx.Listen(safejs.Global(), "online", func(safejs.Value) { p.wake() })
	p.wakeOthers = joinWakeChannel(p.wake)
	return client
}
