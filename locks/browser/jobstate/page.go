//go:build js

package jobstate

import (
	"github.com/hack-pad/safejs"

	"github.com/tabonce/tabonce/internal/jsx"
	"github.com/tabonce/tabonce/locks/jobs"
)

// followPage reports the page's state, now and for as long as the program runs.
// A worker has no page, and hears nothing of its owner's.
func followPage(set func(jobs.PageState), news *bus) {
	window, document := safejs.Global(), jsx.Global("document")
	if !jsx.Truthy(document) {
		return
	}
	var frozen, left bool
	report := func() {
		switch {
		case frozen || left:
			set(jobs.PageSuspended)
		case jsx.Truthy(jsx.Get(document, "hidden")):
			set(jobs.PageHidden)
		default:
			set(jobs.PageVisible)
		}
	}
	on := func(target safejs.Value, event string, note func()) {
		jsx.Listen(target, event, func(safejs.Value) {
			note()
			report()
		})
	}
	on(document, "visibilitychange", func() {})
	on(document, "freeze", func() { frozen = true })
	on(document, "resume", func() { frozen = false })
	on(window, "pagehide", func() { left = true })
	// A listener of its own, so that leaders have stepped down and said so.
	on(window, "pagehide", news.close)
	on(window, "pageshow", func() {
		frozen, left = false, false
		news.open()
	})
	report()
}
