package jobs_test

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tabonce/tabonce/locks"
	"github.com/tabonce/tabonce/locks/internal/test/testbed"
	"github.com/tabonce/tabonce/locks/jobs"
	"github.com/tabonce/tabonce/locks/server/arbiter"
)

func untilStopped(ctx context.Context, _ locks.Lock) error {
	<-ctx.Done()
	return ctx.Err()
}

func TestOfFiveTabsOneRunsAndFourAreBusy(t *testing.T) {
	onEachBackend(t, func(b *browser) {
		events := b.events(jobs.Skipped, jobs.Failed)
		var calls []*operation
		for range 5 {
			calls = append(calls, b.start(func(ctx context.Context) (jobs.Result, error) {
				ran, err := b.tab("x").IfFree(ctx, key, jobs.Options{}, func(ctx context.Context, _ locks.Lock) error {
					return sleep(ctx, time.Second)
				})
				return jobs.Result{Ran: ran}, err
			}))
		}
		synctest.Sleep(time.Second)
		for i, c := range calls {
			result, err := c.ended()
			require.NoError(b, err)
			assert.Equal(b, i == 0, result.Ran)
		}
		const skip = "x skipped: busy"
		assert.Equal(b, []string{skip, skip, skip, skip}, events.take())
	})
}

func TestAFollowerWaitsForAsLongAsTheLeaderIsThere(t *testing.T) {
	onEachBackend(t, func(b *browser) {
		events := b.events(jobs.TookOver, jobs.Lost, jobs.Failed)
		leader, quitter := b.lead(b.tab("a"), untilStopped), b.lead(b.tab("b"), untilStopped)
		follower := b.lead(b.tab("c"), untilStopped)
		synctest.Sleep(10 * time.Minute)
		assert.Equal(b, []string{"a tookOver"}, events.take())

		for _, c := range []*operation{quitter, leader} {
			c.stop()
			_, err := c.ended()
			assert.Same(b, context.Canceled, err)
		}
		assert.ElementsMatch(b, []string{"a lost: stopped", "c tookOver"}, events.take())
		assert.True(b, follower.running())
	})
}

func TestAPreemptedLeaderQueuesAgainAndDoesNotStealBack(t *testing.T) {
	onEachBackend(t, func(b *browser) {
		events := b.events(jobs.TookOver, jobs.Lost)
		b.lead(b.tab("a"), untilStopped)
		thief := b.steal(time.Minute)
		synctest.Sleep(59 * time.Second)
		assert.Equal(b, []string{"a tookOver", "a lost: stolen"}, events.take())
		synctest.Sleep(time.Second)
		_, err := thief.ended()
		require.NoError(b, err)
		assert.Equal(b, []string{"a tookOver"}, events.take())
	})
}

func TestASuspendedTabNeitherLeadsNorQueues(t *testing.T) {
	onEachBackend(t, func(b *browser) {
		events := b.events(jobs.TookOver, jobs.Lost)
		first, second := b.tab("a"), b.tab("b")
		b.lead(first, func(ctx context.Context, _ locks.Lock) error {
			<-ctx.Done()
			if b.Context().Err() == nil {
				assert.ErrorIs(b, context.Cause(ctx), jobs.ErrSuspended)
			}
			return nil
		})
		b.lead(second, untilStopped)
		third := b.lead(b.tab("c"), untilStopped)
		second.SetPageState(jobs.PageSuspended)
		waitForRoundTrips()
		first.SetPageState(jobs.PageSuspended)
		waitForRoundTrips()
		assert.ElementsMatch(b, []string{"a tookOver", "a lost: suspended", "c tookOver"}, events.take())

		first.SetPageState(jobs.PageHidden)
		waitForRoundTrips()
		assert.Empty(b, events.take())
		third.stop()
		waitForRoundTrips()
		assert.ElementsMatch(b, []string{"c lost: stopped", "a tookOver"}, events.take())
	})
}

func TestALeaderThatFailsWhileSteppingDownSaysSo(t *testing.T) {
	onMemory(t, func(b *browser) {
		tab, events := b.tab("a"), b.events(jobs.Lost)
		b.lead(tab, func(ctx context.Context, _ locks.Lock) error {
			<-ctx.Done()
			panic("oops")
		})
		tab.SetPageState(jobs.PageSuspended)
		assert.Equal(b, []string{"a lost: suspended, panic: oops"}, events.take())
	})
}

func TestAJobStartedByALeaderIsRecordedThoughTheLeadIsLost(t *testing.T) {
	onEachBackend(t, func(b *browser) {
		tab, runs := b.tab("a"), b.events(jobs.Completed)
		for _, tab := range []*jobs.Runner{tab, b.tab("b")} {
			b.lead(tab, func(ctx context.Context, lock locks.Lock) error {
				_, err := tab.Once(ctx, "report", jobs.OnceOptions{}, b.ignoresCancel(time.Second, "v"))
				assert.NoError(b, err)
				return untilStopped(ctx, lock)
			})
		}
		tab.SetPageState(jobs.PageSuspended)
		synctest.Sleep(time.Minute)
		assert.Equal(b, []string{"a completed"}, runs.take())
	})
}

func TestALeaderThatWasCutOffQueuesAgain(t *testing.T) {
	testbed.Run(t, arbiter.Config{}, func(bed *testbed.Cluster) {
		b := &browser{T: bed.T, bus: &jobs.MemoryBus{}, manager: func() *locks.Manager { return bed.Tab().Manager }}
		events, cut := b.events(jobs.TookOver, jobs.Lost), bed.Tab()
		b.lead(jobs.New(cut.Manager, jobs.Config{Bus: b.bus, Tab: "a"}), untilStopped)
		second := b.lead(b.tab("b"), untilStopped)
		cut.Set(testbed.Down)
		synctest.Sleep(3 * testbed.Lease)
		assert.ElementsMatch(b, []string{"a tookOver", "a lost: cutOff", "b tookOver"}, events.take())
		cut.Set(testbed.Up)
		second.stop()
		synctest.Sleep(3 * testbed.Lease)
		assert.ElementsMatch(b, []string{"b lost: stopped", "a tookOver"}, events.take())
	})
}
