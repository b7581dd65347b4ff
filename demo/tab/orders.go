//go:build js

package main

import (
	"context"
	"fmt"
	"time"

	"github.com/tabonce/tabonce/locks/jobs"
)

// hangTime is long enough for another tab to take over.
const hangTime = 11 * time.Second

func (t *tab) poll(ctx context.Context) {
	t.page.trigger("orders/poll")
	r := t.state.begin("orders", waiting)
	defer r.end()
	context.AfterFunc(ctx, r.end) // Poll can take seconds to return while the arbiter is away

	opts := jobs.PollOptions{Every: 2 * time.Second, TakeoverAfter: 8 * time.Second}
	err := t.runner.Poll(ctx, t.names.orders(), opts, func(lock context.Context, a jobs.Attempt) ([]byte, error) {
		r := t.state.begin("orders", holding)
		defer r.end()
		// Show a loss of the lock at once, since the Lost event waits for this function to return.
		defer context.AfterFunc(lock, func() { t.state.moveLead(time.Now(), false) })()

		orders, err := t.api.run(lock, "orders/poll")
		if lock.Err() == nil {
			t.state.showError("orders", err)
		}
		if parseAnswer(orders).Hang && !t.hang(ctx, r, a) {
			return nil, context.Cause(ctx)
		}
		return orders, err
	})
	if ctx.Err() == nil {
		t.state.showError("orders", err)
	}
}

// hang ignores the loss of its lock, as a stuck job would. It reports false if the poller is stopped first.
func (t *tab) hang(poller context.Context, r *run, a jobs.Attempt) bool {
	r.set(hung)
	t.page.log("orders", "hung", "")
	if !sleep(poller, hangTime) {
		return false
	}
	if newest := t.newestPoll.Load(); newest > a.Number {
		t.page.log("orders", "refused", fmt.Sprintf("poll %d has been overtaken by poll %d", a.Number, newest))
	} else {
		t.page.log("orders", "late", "no other tab has polled since")
	}
	return true
}

// pollNow has the leader poll at once, whichever tab that is.
func (t *tab) pollNow(ctx context.Context) {
	t.page.log("orders", "asked", "")
	t.state.showError("orders", t.runner.Expire(ctx, t.names.orders()))
}

// followLead tracks whether this tab leads. It also uses other tabs' events, since
// those still arrive when this tab is cut off from the arbiter.
func (t *tab) followLead(e jobs.Event) {
	switch {
	case e.Type == jobs.TookOver:
		t.state.moveLead(e.At, e.Local)
	case e.Type == jobs.Lost && e.Local:
		t.state.moveLead(e.At, false)
	case e.Type == jobs.Started:
		t.newestPoll.Store(e.Attempt)
	}
}

func (t *tab) watchThefts(ctx context.Context) {
	_ = t.runner.Watch(ctx, t.names.theft(), func(_ []byte, at time.Time) { t.state.moveLead(at, false) })
}
