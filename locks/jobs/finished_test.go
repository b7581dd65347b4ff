package jobs_test

// A job that returned has done its work, whatever happens next.

import (
	"context"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tabonce/tabonce/locks"
	"github.com/tabonce/tabonce/locks/internal/test/testbed"
	"github.com/tabonce/tabonce/locks/jobs"
)

func TestAValueIsStoredThoughTheArbiterWasOutOfReach(t *testing.T) {
	onArbiter(t, func(b *browser, tab *jobs.Runner, line *testbed.Tab) {
		rotation := b.refresh(tab, forAMinute, b.ignoresCancel(2*testbed.Lease, "new token"))
		line.Set(testbed.Down)
		synctest.Sleep(3 * testbed.Lease)
		line.Set(testbed.Up)
		synctest.Sleep(testbed.Lease)
		for _, c := range []*operation{rotation, b.refresh(b.tab("b"), forAMinute, b.mustNotRun)} {
			result, err := c.ended()
			require.NoError(b, err)
			assert.Equal(b, "new token", string(result.Value))
		}
	})
}

func TestAStolenJobIsRecordedIfNoOtherHasClaimed(t *testing.T) {
	onEachBackend(t, func(b *browser) {
		events := b.events(jobs.Started, jobs.Completed, jobs.Failed, jobs.Lost)
		robbed := b.once(b.tab("a"), jobs.Options{}, b.ignoresCancel(time.Second, "a"))
		b.steal(0)
		synctest.Sleep(time.Second)
		for _, c := range []*operation{robbed, b.once(b.tab("b"), jobs.Options{}, b.mustNotRun)} {
			result, err := c.ended()
			require.NoError(b, err)
			assert.Equal(b, "a", string(result.Value))
		}
		assert.Equal(b, []string{"a started", "a completed"}, events.take())
	})
}

func TestASupersededJobCannotWriteAndItsCallerGetsTheValue(t *testing.T) {
	onEachBackend(t, func(b *browser) {
		events := b.events(jobs.Completed, jobs.Failed, jobs.Lost)
		robbed := b.once(b.tab("a"), jobs.Options{RunTimeout: time.Second}, b.ignoresCancel(2*time.Second, "a"))
		b.steal(0)
		b.once(b.tab("b"), jobs.Options{}, givesAfter(3*time.Second, "b"))
		synctest.Sleep(3 * time.Second)
		result, err := robbed.ended()
		for _, want := range []error{locks.ErrStolen, jobs.ErrUnsaved, jobs.ErrSuperseded} {
			assert.ErrorIs(b, err, want)
		}
		assert.NotErrorIs(b, err, jobs.ErrRunTimeout)
		assert.Equal(b, jobs.Result{Ran: true, Value: []byte("a")}, result)
		assert.Equal(b, []string{"a lost: stolen", "b completed"}, events.take())
		assert.Equal(b, []string{"b"}, b.watch(b.tab("w")).take())
	})
}

func TestAStolenPollIsRecordedIfNoOtherHasClaimed(t *testing.T) {
	onEachBackend(t, func(b *browser) {
		log, values := newPolls(), b.watch(b.tab("w"))
		b.poll(b.tab("a"), everyMinute, log.by("a", b.ignoresCancel(time.Second, "v")))
		b.steal(5 * time.Second)
		synctest.Sleep(30 * time.Second)
		assert.Equal(b, []string{"a0"}, log.take())
		assert.Equal(b, []string{"v"}, values.take())
	})
}

func TestACommitSurvivesATransientFailureOfTheStore(t *testing.T) {
	onEachBackend(t, func(b *browser) {
		first := b.once(b.tab("a"), jobs.Options{}, givesAfter(time.Second, "v"))
		waiter := b.once(b.tab("b"), jobs.Options{}, b.mustNotRun)
		b.store.failWrites.Store(true)
		synctest.Sleep(5 * time.Second)
		b.store.failWrites.Store(false)
		synctest.Sleep(time.Second)
		for _, c := range []*operation{first, waiter} {
			result, err := c.ended()
			require.NoError(b, err)
			assert.Equal(b, "v", string(result.Value))
		}
	})
}

func TestTheCallerGetsTheValueIfTheStoreStaysBroken(t *testing.T) {
	onMemory(t, func(b *browser) {
		c := b.refresh(b.tab("a"), forAMinute, givesAfter(time.Second, "v"))
		b.store.failWrites.Store(true)
		synctest.Sleep(15 * time.Second)
		result, err := c.ended()
		assert.ErrorIs(b, err, jobs.ErrUnsaved)
		assert.ErrorIs(b, err, errDisk)
		assert.Equal(b, jobs.Result{Ran: true, Value: []byte("v")}, result)
	})
}

func TestAJobWhoseValueDoesNotFitIsStillDone(t *testing.T) {
	onMemory(t, func(b *browser) {
		large := strings.Repeat("x", 1000)
		b.store.room.Store(100)
		result, err := b.once(b.tab("a"), jobs.Options{}, gives(large)).ended()
		assert.ErrorIs(b, err, jobs.ErrStorageFull)
		assert.Equal(b, large, string(result.Value))
		result, err = b.once(b.tab("b"), jobs.Options{}, b.mustNotRun).ended()
		require.NoError(b, err)
		assert.Empty(b, result.Value)
	})
}

func TestALeaderThatFinishedIsNotRunAgainThoughItsReleaseWasLost(t *testing.T) {
	onArbiter(t, func(b *browser, tab *jobs.Runner, line *testbed.Tab) {
		runs := &recorder{}
		c := b.lead(tab, func(context.Context, locks.Lock) error {
			runs.note("ran")
			line.Set(testbed.Down)
			return nil
		})
		b.steal(0)
		line.Set(testbed.Up)
		synctest.Sleep(3 * testbed.Lease)
		_, err := c.ended()
		require.NoError(b, err)
		assert.Equal(b, []string{"ran"}, runs.take())
	})
}
