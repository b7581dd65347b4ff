//go:build js

package jobstate

import (
	"github.com/tabonce/tabonce/internal/page"
	"github.com/tabonce/tabonce/locks/jobs"
)

var pageStates = [...]jobs.PageState{
	page.None: jobs.NoPage, page.Visible: jobs.PageVisible, page.Hidden: jobs.PageHidden,
	page.Frozen: jobs.PageSuspended, page.Leaving: jobs.PageSuspended, page.Left: jobs.PageSuspended,
}

// followPage reports the page's state, now and for as long as the program runs.
func followPage(set func(jobs.PageState), news *bus) {
	set(pageStates[page.Now()])
	page.Watch(func(_, to page.State) { set(pageStates[to]) })
	// A watcher of its own, so that leaders have stepped down and said so.
	page.Watch(func(_, to page.State) {
		if to >= page.Leaving {
			news.close()
		} else {
			news.open()
		}
	})
}
