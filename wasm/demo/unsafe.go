//go:build js

package main

// The mistakes that the demo shows. Do not copy from this file.

import (
	"context"

	"github.com/tabonce/tabonce/internal/demo/dials"
	"github.com/tabonce/tabonce/locks"
	"github.com/tabonce/tabonce/locks/jobs"
)

// reportWithoutMarker remembers nothing, so every tab makes a report.
func (t *tab) reportWithoutMarker(ctx context.Context, d dials.Dials, name, day string) {
	create := func(ctx context.Context) error {
		report, err := t.api.createReport(ctx, "report/"+d.Report, day, "")
		t.page.show("report", report)
		return err
	}
	if d.Report == dials.Lock {
		t.hold(ctx, "report", name, locks.Options{}, create)
		return
	}
	t.page.note("report", "unlocked", "")
	t.noteEnd("report", create(ctx))
}

// refreshWithLockAroundFetch decides before it queues, so every tab that finds
// the rate stale goes on to fetch it.
func (t *tab) refreshWithLockAroundFetch(ctx context.Context) {
	t.page.trigger("cache/fetch")
	cache := t.names.unsafeRate()
	stored, err := t.scratch.Get(ctx, cache)
	if err != nil {
		t.noteEnd("cache", err)
		return
	}
	if stored[0] != nil {
		t.page.note("cache", "skipped", string(jobs.Fresh))
		return
	}
	var rate []byte
	t.hold(ctx, "cache", cache, locks.Options{}, func(ctx context.Context) (err error) {
		rate, err = t.api.call(ctx, "cache/fetch")
		return err
	})
	t.page.show("cache", rate)
	if err := t.storeUnsafeRate(ctx, rate); err != nil {
		t.noteEnd("cache", err)
	}
}

// storeUnsafeRate writes that variant's cache. Nil expires it.
func (t *tab) storeUnsafeRate(ctx context.Context, rate []byte) error {
	cache := t.names.unsafeRate()
	return t.scratch.Update(ctx, nil, func([][]byte) ([]jobs.Write, error) {
		return []jobs.Write{{Key: cache, Value: rate}}, nil
	})
}
