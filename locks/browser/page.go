//go:build js

package browser

import (
	"github.com/hack-pad/safejs"

	"github.com/tabonce/tabonce/internal/jsx"
)

func inWorker() bool { return !jsx.Global("WorkerGlobalScope").IsUndefined() }

// onPageTransition calls hidden when the page is left, for good or for the
// back/forward cache, and shown when it is back. Workers hear of neither.
func onPageTransition(hidden, shown func()) {
	on(safejs.Global(), "pagehide", hidden)
	on(safejs.Global(), "pageshow", shown)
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
