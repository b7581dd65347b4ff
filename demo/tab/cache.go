//go:build js

package main

import (
	"context"
	"errors"
	"time"

	"github.com/tabonce/tabonce/demo/internal/settings"
	"github.com/tabonce/tabonce/locks"
	"github.com/tabonce/tabonce/locks/jobs"
)

const maxAge = 10 * time.Second

// keepFresh asks again at each expiry, as every tab of a real app would.
func (t *tab) keepFresh(ctx context.Context) {
	for wait := time.Duration(0); sleep(ctx, wait); {
		wait = maxAge
		if rate := t.refresh(ctx, "cache/background", true); !rate.Stale && !rate.At.IsZero() {
			wait = min(wait, time.Until(rate.At.Add(maxAge+time.Millisecond)))
		}
	}
}

func (t *tab) refresh(ctx context.Context, tally string, skipIfBusy bool) jobs.Result {
	t.page.trigger(tally)
	r := t.state.begin("cache", waiting)
	defer r.end()
	opts := jobs.RefreshOptions{MaxAge: maxAge, IfAvailable: skipIfBusy}
	rate, err := t.runner.Refresh(ctx, t.names.rate(), opts, func(ctx context.Context, _ jobs.Attempt) ([]byte, error) {
		r.set(holding)
		defer r.end()
		return t.api.run(ctx, tally)
	})
	if ctx.Err() == nil && !errors.Is(err, jobs.ErrSuperseded) { // ErrSuperseded means that a tab expired the rate, and it starts another refresh
		t.state.showError("cache", err)
	}
	return rate
}

func (t *tab) refreshAsChosen(ctx context.Context, s settings.Settings) {
	if s.Cache == settings.FetchOnly {
		t.state.showError("cache", t.refreshWithLockAroundFetch(ctx))
	} else {
		t.refresh(ctx, "cache/whole", false)
	}
}

// expire drops the rate once no fetch is under way, and then has every tab ask for it.
func (t *tab) expire(ctx context.Context) {
	err := t.locks.Request(ctx, t.names.rate(), locks.Options{}, func(ctx context.Context, _ locks.Lock) error {
		return t.runner.Forget(ctx, t.names.rate())
	})
	if t.state.showError("cache", err); err == nil {
		t.page.act("command", "cache")
	}
}
