//go:build js

package main

import (
	"context"
	"time"

	"github.com/tabonce/tabonce/locks/jobs"
)

// hangTime is long enough for another tab to take over.
const hangTime = 11 * time.Second

func (t *tab) poll(ctx context.Context) {
	t.page.trigger("orders/poll")
	t.page.note("orders", "waiting", "")
	runner, name := t.runner, t.names.orders()
	// #region orders
	opts := jobs.PollOptions{Every: 2 * time.Second, TakeoverAfter: 8 * time.Second}
	err := runner.Poll(ctx, name, opts, func(ctx context.Context, _ jobs.Attempt) ([]byte, error) {
		return t.fetchOrders(ctx)
	})
	// #endregion
	if ctx.Err() != nil {
		t.page.note("orders", "stopped", "")
	} else {
		t.page.note("orders", "stopped", err.Error())
	}
}

func (t *tab) fetchOrders(ctx context.Context) ([]byte, error) {
	orders, err := t.api.call(ctx, "orders/poll")
	if t.hanging.Swap(false) {
		t.page.act("command", "hung")
		time.Sleep(hangTime) // deaf to ctx, as a stuck job is
	}
	return orders, err
}
