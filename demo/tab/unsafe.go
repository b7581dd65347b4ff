//go:build js

package main

// The mistakes that the demo shows. Do not copy from this file.

import (
	"context"

	"github.com/tabonce/tabonce/demo/internal/settings"
	"github.com/tabonce/tabonce/locks"
	"github.com/tabonce/tabonce/locks/jobs"
)

// reportWithoutMarker remembers nothing, so every tab makes a report.
func (t *tab) reportWithoutMarker(ctx context.Context, s settings.Settings, day string) (report []byte, err error) {
	create := func(ctx context.Context) (err error) {
		report, err = t.api.createReport(ctx, "report/"+s.Report, day, "")
		return err
	}
	if s.Report == settings.Lock {
		err = t.hold(ctx, "report", t.names.report(day, s), locks.Options{}, create)
		return report, err
	}
	defer t.state.begin("report", unlocked).end()
	t.page.log("report", "started", "with no lock")
	err = create(ctx)
	t.logEnd("report", err)
	return report, err
}

// refreshWithLockAroundFetch decides before it queues, so every tab that finds
// the rate gone goes on to fetch it.
func (t *tab) refreshWithLockAroundFetch(ctx context.Context) error {
	t.page.trigger("cache/fetch")
	stored, err := t.runner.Get(ctx, t.names.rate())
	if err != nil {
		return err
	}
	if stored.Value != nil {
		t.page.log("cache", "skipped", string(jobs.Fresh))
		return nil
	}
	return t.hold(ctx, "cache", t.names.rate(), locks.Options{}, func(ctx context.Context) error {
		rate, err := t.api.run(ctx, "cache/fetch")
		if err != nil {
			return err
		}
		return t.runner.Set(ctx, t.names.rate(), rate)
	})
}
