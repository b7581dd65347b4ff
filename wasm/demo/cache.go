//go:build js

package main

import (
	"context"
	"errors"
	"time"

	"github.com/tabonce/tabonce/internal/demo/dials"
	"github.com/tabonce/tabonce/locks/jobs"
)

const maxAge = 10 * time.Second

// keepFresh asks again at each expiry, as every tab of a real app would.
func (t *tab) keepFresh(ctx context.Context) {
	for {
		wait := maxAge
		if rate := t.refresh(ctx, true); !rate.Stale && !rate.At.IsZero() {
			wait = time.Until(rate.At.Add(maxAge + time.Millisecond))
		}
		select {
		case <-time.After(wait):
		case <-ctx.Done():
			return
		}
	}
}

func (t *tab) refresh(ctx context.Context, skipIfBusy bool) jobs.Result {
	t.page.trigger("cache/whole")
	t.page.note("cache", "waiting", "")
	runner, name := t.runner, t.names.rate()
	// #region cache
	opts := jobs.RefreshOptions{MaxAge: maxAge, IfAvailable: skipIfBusy}
	rate, err := runner.Refresh(ctx, name, opts, func(ctx context.Context, _ jobs.Attempt) ([]byte, error) {
		return t.api.call(ctx, "cache/whole")
	})
	// #endregion
	t.show("cache", rate, err)
	return rate
}

func (t *tab) refreshAsDialled(ctx context.Context, d dials.Dials) {
	if d.Cache == dials.FetchOnly {
		t.refreshWithLockAroundFetch(ctx)
	} else {
		t.refresh(ctx, false)
	}
}

// expire drops the rate, and then has every tab ask for it.
func (t *tab) expire(ctx context.Context) {
	if err := errors.Join(t.runner.Forget(ctx, t.names.rate()), t.storeUnsafeRate(ctx, nil)); err != nil {
		t.page.note("cache", "failed", err.Error())
		return
	}
	t.page.act("command", "cache")
}
