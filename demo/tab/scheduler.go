//go:build js

package main

import (
	"context"
	"time"

	"github.com/tabonce/tabonce/demo/internal/settings"
	"github.com/tabonce/tabonce/locks"
	"github.com/tabonce/tabonce/locks/jobs"
)

// A scheduler starts and stops the tab's jobs. Only runRound changes it.
type scheduler struct {
	*tab
	settings settings.Settings
	day      string
	stopped  bool

	watching, refreshing, polling loop
}

// runRound keeps the jobs in step with the settings and the date, and runs commands.
// On a reset it stops the jobs, and returns the command that carried the new settings.
func (s *scheduler) runRound(ctx context.Context, c command) command {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer s.refreshing.stop()
	defer s.polling.stop()
	s.day, s.stopped = "", false
	// One long timer would miss midnight after the machine has slept.
	clock := time.NewTicker(time.Second)
	defer clock.Stop()
	for s.settings = c.settings; c.settings.Round == s.settings.Round; {
		s.settings = c.settings
		s.followDate(ctx)
		s.runCommand(ctx, c.name)
		s.refreshing.set(ctx, !s.settings.Paused, s.keepFresh)
		s.polling.set(ctx, !s.settings.Paused && !s.stopped, s.poll)
		select {
		case c = <-s.page.commands:
		case <-clock.C:
			c.name = ""
		}
	}
	return c
}

// followDate makes and shows the report of each day that begins.
func (s *scheduler) followDate(ctx context.Context) {
	day := jobs.Day(time.Now().UTC().AddDate(0, 0, s.settings.Days), time.UTC)
	switch s.day {
	case day:
		return
	case "":
		go s.reportIfMissing(ctx, s.settings, day)
	default:
		go s.report(ctx, s.settings, day)
	}
	s.day = day
	s.publish()
	latest := s.names.latestReport(day, s.settings.Round)
	s.watching.stop()
	s.watching.set(ctx, true, func(ctx context.Context) { s.watch(ctx, "report", latest) })
}

func (s *scheduler) publish() {
	s.state.change(func() { s.state.day, s.state.stopped = s.day, s.stopped })
}

func (s *scheduler) runCommand(ctx context.Context, command string) {
	switch command {
	case "report":
		go s.report(ctx, s.settings, s.day)
	case "expire":
		go s.expire(ctx)
	case "cache":
		go s.refreshAsChosen(ctx, s.settings)
	case "start", "stop":
		s.stopped = command == "stop"
		s.publish()
	case "pollNow":
		go s.pollNow(ctx)
	case "steal":
		go s.steal(ctx)
	case "read":
		go s.useDocument(ctx, locks.Shared, "read")
	case "write":
		go s.useDocument(ctx, locks.Exclusive, "write")
	case "query":
		go s.query(ctx)
	}
}
