//go:build js

package main

import (
	"cmp"
	"context"
	"time"

	"github.com/tabonce/tabonce/locks/jobs"
)

// noteEvent passes this tab's job events on to the timeline.
func (t *tab) noteEvent(e jobs.Event) {
	job := jobOf(e.Key)
	if !e.Local || job == "" {
		return
	}
	switch e.Reason {
	case jobs.Stopped: // poll notes that, for followers too
	case jobs.HandedOver:
		t.page.note(job, "waiting", "made way for a visible tab")
	default:
		t.page.note(job, string(e.Type), cmp.Or(e.Error, string(e.Reason)))
	}
}

func (t *tab) noteEnd(job string, err error) {
	if err != nil {
		t.page.note(job, "failed", err.Error())
	} else {
		t.page.note(job, "completed", "")
	}
}

// show displays a job's result. If the job ran and failed, an event has said so.
func (t *tab) show(job string, result jobs.Result, err error) {
	if err != nil && !result.Ran {
		t.noteEnd(job, err)
	}
	t.page.show(job, result.Value)
}

// watch displays each value of a job, whichever tab fetched it.
func (t *tab) watch(ctx context.Context, job, name string) {
	t.noteEnd(job, t.runner.Watch(ctx, name, func(value []byte, _ time.Time) { t.page.show(job, value) }))
}
