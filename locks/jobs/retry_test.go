package jobs_test

import (
	"context"
	"fmt"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/tabonce/tabonce/locks"
	"github.com/tabonce/tabonce/locks/internal/test/testbed"
	"github.com/tabonce/tabonce/locks/internal/transient"
	"github.com/tabonce/tabonce/locks/jobs"
	"github.com/tabonce/tabonce/locks/remote"
	"github.com/tabonce/tabonce/locks/server/arbiter"
)

func TestPollAndWatchSurviveAFailedFirstRead(t *testing.T) {
	onEachBackend(t, func(b *browser) {
		failures := b.events(jobs.Failed)
		b.store.failReads.Store(true)
		values := b.watch(b.tab("w"))
		b.poll(b.tab("a"), jobs.PollOptions{Every: time.Hour}, gives("v"))
		b.store.failReads.Store(false)
		synctest.Sleep(time.Second)
		assert.Equal(b, []string{"v"}, values.take())
		const failed = " failed: job storage failed: disk trouble"
		assert.Subset(b, failures.take(), []string{"w" + failed, "a" + failed})
	})
}

// A refusing back end ends its first few requests with an error.
type refusing struct {
	locks.Backend
	err  error
	left atomic.Int64
}

type refusedTicket func(locks.Event)

func (notify refusedTicket) Release() { notify(locks.Event{Type: locks.Released}) }

func (r *refusing) Enqueue(ask locks.Ask, notify func(locks.Event)) locks.Ticket {
	if r.left.Add(-1) < 0 {
		return r.Backend.Enqueue(ask, notify)
	}
	notify(locks.Event{Type: locks.Ended, Err: r.err})
	return refusedTicket(notify)
}

func (b *browser) refusedTab(times int64, err error) *jobs.Runner {
	backend := &refusing{Backend: b.manager().Backend(), err: err}
	backend.left.Store(times)
	return jobs.New(locks.New(backend), jobs.Config{Store: &b.store, Bus: b.bus, Tab: "a"})
}

func TestALeaderSurvivesATransientFailureOfTheLocksButNotARefusal(t *testing.T) {
	for name, start := range map[string]func(*browser, *jobs.Runner) *operation{
		"lead": func(b *browser, tab *jobs.Runner) *operation { return b.lead(tab, untilStopped) },
		"poll": func(b *browser, tab *jobs.Runner) *operation { return b.poll(tab, everyMinute, gives("v")) },
	} {
		t.Run(name, func(t *testing.T) {
			onMemory(t, func(b *browser) {
				refusal := fmt.Errorf("%w: %w", locks.ErrUnavailable, remote.ErrRefused)
				_, err := start(b, b.refusedTab(1, refusal)).ended()
				assert.Same(b, refusal, err)

				events, glitch := b.events(jobs.Failed, jobs.TookOver), transient.Mark(locks.ErrUnavailable)
				start(b, b.refusedTab(2, glitch))
				synctest.Sleep(time.Second)
				failed := "a failed: " + glitch.Error()
				assert.Equal(b, []string{failed, failed, "a tookOver"}, events.take())
			})
		})
	}
}

func TestALeaderSurvivesALimitUnlessItsNameIsTooLong(t *testing.T) {
	testbed.Run(t, arbiter.Config{Limits: arbiter.Limits{RequestsPerTab: 1}}, func(bed *testbed.Cluster) {
		b := &browser{T: bed.T, bus: &jobs.MemoryBus{}, manager: func() *locks.Manager { return bed.Tab().Manager }}
		tab, events := b.tab("a"), b.events(jobs.TookOver)
		_, err := b.start(func(ctx context.Context) (jobs.Result, error) {
			return jobs.Result{}, tab.Lead(ctx, strings.Repeat("x", 5000), jobs.Options{}, untilStopped)
		}).ended()
		assert.ErrorIs(b, err, locks.ErrLimit)

		other := b.start(func(ctx context.Context) (jobs.Result, error) {
			return jobs.Result{}, tab.Locks().Request(ctx, "other", locks.Options{}, untilStopped)
		})
		b.lead(tab, untilStopped)
		synctest.Sleep(time.Hour)
		assert.Empty(b, events.take())
		other.stop()
		synctest.Sleep(time.Minute)
		assert.Equal(b, []string{"a tookOver"}, events.take())
	})
}
