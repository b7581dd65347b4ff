//go:build js

// Package page follows the lifecycle of the page that the program runs in.
// A worker has no page, and gets no events from the page that started it.
package page

import (
	"github.com/hack-pad/safejs"

	"github.com/tabonce/tabonce/internal/browser/jsx"
)

// State is a stage of the page lifecycle. The states are ordered from most to least active, so
// callers can compare them.
type State uint8

const (
	// None is the state of a worker.
	None State = iota
	// Visible is a page on the screen.
	Visible
	// Hidden is a page whose timers are throttled.
	Hidden
	// Frozen is a page that runs no tasks until it thaws.
	Frozen
	// Leaving is a page on its way into Chromium's back/forward cache. Its timers
	// run from pagehide until freeze, so it must keep its locks until then.
	Leaving
	// Left is a page that has been unloaded, or is in the back/forward cache.
	Left
)

var (
	document = jsx.Global("document")

	frozen, afterPagehide, willFreeze bool
)

// init adds its listeners first, so that the state is up to date when a watcher reads it.
func init() {
	listen(func(event string, e safejs.Value) {
		switch event {
		case "freeze", "resume":
			frozen = event == "freeze"
			willFreeze = false
		case "pagehide":
			afterPagehide = true
			willFreeze = !frozen && jsx.Truthy(jsx.Get(e, "persisted")) && !jsx.Get(document, "onfreeze").IsUndefined()
		case "pageshow":
			frozen, afterPagehide = false, false
		}
	})
}

// Now returns the present state.
func Now() State {
	switch {
	case !jsx.Truthy(document):
		return None
	case afterPagehide && willFreeze:
		return Leaving
	case afterPagehide:
		return Left
	case frozen:
		return Frozen
	case jsx.Truthy(jsx.Get(document, "hidden")):
		return Hidden
	}
	return Visible
}

// Watch calls changed, which must not block, at each change of state for as long
// as the program runs. Each watcher has listeners of its own, so the goroutines
// that one watcher wakes run before the next watcher is called.
func Watch(changed func(from, to State)) {
	last := Now()
	listen(func(string, safejs.Value) {
		from := last
		if last = Now(); last != from {
			changed(from, last)
		}
	})
}

// WatchFreezing calls freeze when the page stops running tasks, and thaw when it
// runs them again. A page that is being unloaded is never frozen.
func WatchFreezing(freeze, thaw func()) {
	last := frozen
	listen(func(string, safejs.Value) {
		was := last
		if last = frozen; frozen && !was {
			freeze()
		} else if was && !frozen {
			thaw()
		}
	})
}

func listen(fn func(event string, e safejs.Value)) {
	if !jsx.Truthy(document) {
		return
	}
	for _, event := range []string{"visibilitychange", "freeze", "resume", "pagehide", "pageshow"} {
		target := document
		if event == "pagehide" || event == "pageshow" {
			target = safejs.Global()
		}
		jsx.Listen(target, event, func(e safejs.Value) { fn(event, e) })
	}
}
