//go:build js

package jobstate

import (
	"github.com/tabonce/tabonce/internal/browser/page"
	"github.com/tabonce/tabonce/locks/jobs"
)

var pageStates = [...]jobs.PageState{
	page.None: jobs.NoPage, page.Visible: jobs.PageVisible, page.Hidden: jobs.PageHidden,
	page.Frozen: jobs.PageSuspended, page.Leaving: jobs.PageSuspended, page.Left: jobs.PageSuspended,
}

var followers []func(jobs.PageState)

// This watcher comes before a back end's, so a leader knows why it loses its lock.
func init() {
	page.Watch(func(_, to page.State) {
		for _, set := range followers {
			set(pageStates[to])
		}
	})
}

// followPage reports the page's state, now and for as long as the program runs.
func followPage(set func(jobs.PageState), news *bus) {
	set(pageStates[page.Now()])
	followers = append(followers, set)
	// A watcher of its own, so that leaders have stepped down and said so.
	page.Watch(func(_, to page.State) {
		if to >= page.Leaving {
			news.close()
		} else {
			news.open()
		}
	})
}
