//go:build js

package browser

import (
	"sync/atomic"

	"github.com/hack-pad/safejs"

	"github.com/tabonce/tabonce/internal/jsx"
)

func inWorker() bool { return !jsx.Global("WorkerGlobalScope").IsUndefined() }

// onPageTransition calls hidden when the page has been left, for good or for
// the back/forward cache, and shown when it is back. Workers hear of neither.
func onPageTransition(hidden, shown func()) {
	if inWorker() {
		return
	}
	// On its way into the cache, Chromium runs timers from pagehide until freeze.
	// They must not find that their lock has gone to another tab.
	document := jsx.Global("document")
	willFreeze, leaving := !jsx.Get(document, "onfreeze").IsUndefined(), false
	jsx.Listen(safejs.Global(), "pagehide", func(e safejs.Value) {
		if leaving = willFreeze && jsx.Truthy(jsx.Get(e, "persisted")); !leaving {
			hidden()
		}
	})
	on(document, "freeze", func() {
		if willFreeze = false; leaving {
			hidden()
		}
	})
	on(document, "resume", func() { willFreeze = true })
	on(safejs.Global(), "pageshow", func() {
		leaving = false
		shown()
	})
}

// whenAwake wraps fn to run from the event loop, in a way that freezing stops
// and throttling does not. A frozen page still gets BroadcastChannel messages,
// but not those of its socket, which it would then take for dead.
func whenAwake(fn func()) (schedule func()) {
	var scheduled atomic.Bool
	channel := jsx.Must(jsx.Global("MessageChannel").New())
	on(jsx.Get(channel, "port1"), "message", func() {
		scheduled.Store(false)
		fn()
	})
	jsx.Must(jsx.Get(channel, "port1").Call("start"))
	post := jsx.Bind(jsx.Get(channel, "port2"), "postMessage", nil)
	return func() {
		if scheduled.CompareAndSwap(false, true) {
			jsx.Must(post.Invoke())
		}
	}
}

// onSignOfLife calls wake when the network or the page may have come back.
func onSignOfLife(wake func()) {
	on(safejs.Global(), "online", wake)
	if !inWorker() {
		on(jsx.Global("document"), "resume", wake)
		on(jsx.Global("document"), "visibilitychange", wake)
	}
}

// on listens for as long as the program runs.
func on(target safejs.Value, event string, fn func()) {
	jsx.Listen(target, event, func(safejs.Value) { fn() })
}
