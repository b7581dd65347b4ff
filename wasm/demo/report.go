//go:build js

package main

import (
	"context"
	"errors"
	"time"

	"github.com/tabonce/tabonce/internal/demo/dials"
	"github.com/tabonce/tabonce/locks/jobs"
)

var errCrash = errors.New("crashed before the marker was written")

func (t *tab) report(ctx context.Context, d dials.Dials) {
	// The day is fixed here, so the lock, marker, key and body all agree on it.
	day := jobs.Day(time.Now().UTC().AddDate(0, 0, d.Days), time.UTC)
	name, tally := t.names.report(day, d), "report/"+d.Experiment()
	t.page.trigger(tally)
	if d.Report == dials.None || d.Report == dials.Lock {
		t.reportWithoutMarker(ctx, d, name, day)
		return
	}
	t.page.note("report", "waiting", "")
	report, err := reportOnce(ctx, t.runner, name, func(ctx context.Context, attempt uint64, key string) ([]byte, error) {
		if d.Report != dials.All {
			key = ""
		}
		report, err := t.api.createReport(ctx, tally, day, key)
		if err == nil && d.Crash && attempt == 1 {
			return nil, errCrash
		}
		return report, err
	})
	t.show("report", report, err)
}

func reportOnce(ctx context.Context, runner *jobs.Runner, name string, create func(context.Context, uint64, string) ([]byte, error)) (jobs.Result, error) {
	// #region report
	week := jobs.OnceOptions{Retention: 7 * 24 * time.Hour}
	return runner.Once(ctx, name, week, func(ctx context.Context, a jobs.Attempt) ([]byte, error) {
		return create(ctx, a.Number, a.IdempotencyKey)
	})
	// #endregion
}
