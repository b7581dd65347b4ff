//go:build js

package main

import (
	"context"
	"errors"
	"time"

	"github.com/tabonce/tabonce/demo/internal/settings"
	"github.com/tabonce/tabonce/locks/jobs"
)

const retryDelay = time.Second

var errCrash = errors.New("crashed before the marker was written")

// reportIfMissing runs when a tab opens. It makes no report if the other tabs already show one.
func (t *tab) reportIfMissing(ctx context.Context, s settings.Settings, day string) {
	if latest, _ := t.runner.Get(ctx, t.names.latestReport(day, s.Round)); latest.Value == nil {
		t.report(ctx, s, day)
		return
	}
	t.page.trigger("report/" + s.Experiment())
	t.page.log("report", "skipped", string(jobs.Done))
}

// report tries until there is a report. The caller fixes the day, so that the lock,
// marker, key and body of every attempt agree on it.
func (t *tab) report(ctx context.Context, s settings.Settings, day string) {
	t.page.trigger("report/" + s.Experiment())
	attempt := t.reportWithoutMarker
	if s.HasMarker() {
		attempt = t.reportOnce
	}
	for {
		report, err := attempt(ctx, s, day)
		if err == nil {
			err = t.runner.Set(ctx, t.names.latestReport(day, s.Round), report)
		}
		if ctx.Err() != nil {
			return
		}
		if t.state.showError("report", err); err == nil || !sleep(ctx, retryDelay) {
			return
		}
	}
}

func (t *tab) reportOnce(ctx context.Context, s settings.Settings, day string) ([]byte, error) {
	r := t.state.begin("report", waiting)
	defer r.end()
	week := jobs.OnceOptions{Retention: 7 * 24 * time.Hour}
	report, err := t.runner.Once(ctx, t.names.report(day, s), week, func(ctx context.Context, a jobs.Attempt) ([]byte, error) {
		r.set(holding)
		defer r.end()
		if s.Report != settings.All {
			a.IdempotencyKey = ""
		}
		report, err := t.api.createReport(ctx, "report/"+s.Experiment(), day, a.IdempotencyKey)
		if err != nil && ctx.Err() == nil {
			t.state.showError("report", err) // Once may not return until the arbiter is back
		}
		if err == nil && s.Crash && a.Number == 1 {
			return nil, errCrash
		}
		return report, err
	})
	return report.Value, err
}
