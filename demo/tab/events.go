//go:build js

package main

import (
	"cmp"
	"context"
	"time"

	"github.com/tabonce/tabonce/locks/jobs"
)

// onEvent follows the poller's lead in all tabs, and logs this tab's events.
func (t *tab) onEvent(e jobs.Event) {
	if e.Key == t.names.orders() {
		t.followLead(e)
	}
	job := jobOf(e.Key)
	if !e.Local || job == "" {
		return
	}
	switch e.Reason {
	case jobs.Stopped, jobs.HandedOver, jobs.Suspended:
		t.page.log(job, "steppedDown", string(e.Reason))
	default:
		t.page.log(job, string(e.Type), cmp.Or(string(e.Reason), e.Error))
	}
}

func (t *tab) logEnd(job string, err error) {
	if err != nil {
		t.page.log(job, "failed", err.Error())
	} else {
		t.page.log(job, "completed", "")
	}
}

// watch displays each value of a job, whichever tab fetched it.
func (t *tab) watch(ctx context.Context, job, name string) {
	t.state.show(job, nil)
	err := t.runner.Watch(ctx, name, func(value []byte, _ time.Time) { t.state.show(job, value) })
	if ctx.Err() == nil {
		t.state.showError(job, err)
	}
}
