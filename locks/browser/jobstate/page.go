//go:build js

package jobstate

import (
	"github.com/tabonce/tabonce/internal/browser/page"
	"github.com/tabonce/tabonce/locks/internal/subscribers"
	"github.com/tabonce/tabonce/locks/jobs"
)

var pageStates = [...]jobs.PageState{
	page.None: jobs.NoPage, page.Visible: jobs.PageVisible, page.Hidden: jobs.PageHidden,
	page.Frozen: jobs.PageSuspended, page.Leaving: jobs.PageSuspended, page.Left: jobs.PageSuspended,
}

var pageSubscribers subscribers.List[func(jobs.PageState)]

// Registering in init puts this watcher before any back end's, so a leader learns that its
// page is suspended before it loses its lock.
func init() {
	page.Watch(func(_, to page.State) {
		for _, set := range pageSubscribers.All() {
			(*set)(pageStates[to])
		}
	})
}

// watchPage reports the page's state, now and for as long as the program runs.
func watchPage(set func(jobs.PageState), channel *bus) {
	set(pageStates[page.Now()])
	pageSubscribers.Add(set)
	// This watcher runs after the one above, so leaders have announced their resignation
	// before the bus closes.
	page.Watch(func(_, to page.State) {
		channel.Flush() // timers are about to slow down or stop
		if to >= page.Leaving {
			channel.close()
		} else {
			channel.open()
		}
	})
}
