package jobs_test

import (
	"context"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tabonce/tabonce/locks"
	"github.com/tabonce/tabonce/locks/jobs"
)

var everyHour = jobs.PollOptions{Every: time.Hour}

// value returns the value of an operation that is about to succeed.
func (c *operation) value() string {
	c.t.Helper()
	result, err := c.ended()
	require.NoError(c.t, err)
	return string(result.Value)
}

func TestRefreshesOfAPolledKeyShareOnePollMadeForThem(t *testing.T) {
	onEachBackend(t, func(b *browser) {
		leader, log := b.tab("a"), newPolls()
		b.poll(leader, everyHour, log.by("a", appending(time.Second)))
		b.poll(b.tab("follower"), everyHour, b.mustNotRun)
		synctest.Sleep(10 * time.Minute)
		calls := []*operation{b.refresh(b.tab("b"), forAMinute, b.mustNotRun), b.refresh(leader, forAMinute, b.mustNotRun)}
		synctest.Sleep(time.Second)
		for _, c := range calls {
			assert.Equal(b, "++", c.value())
		}
		synctest.Sleep(59 * time.Minute)
		assert.Equal(b, []string{"a0", "a600"}, log.take())
	})
}

func TestARefreshWithNoMaxAgeGetsAPollThatBeganAfterIt(t *testing.T) {
	onEachBackend(t, func(b *browser) {
		b.poll(b.tab("a"), everyHour, appending(time.Second))
		strict, lenient := b.refresh(b.tab("b"), jobs.RefreshOptions{}, b.mustNotRun), b.once(b.tab("c"), jobs.Options{}, b.mustNotRun)
		synctest.Sleep(time.Second)
		assert.Equal(b, "+", lenient.value())
		synctest.Sleep(time.Second)
		assert.Equal(b, "++", strict.value())
	})
}

func TestARefreshThatWillNotWaitStillHasTheLeaderPoll(t *testing.T) {
	onEachBackend(t, func(b *browser) {
		hurried := jobs.RefreshOptions{MaxAge: time.Minute, IfAvailable: true}
		b.poll(b.tab("a"), everyHour, appending(0))
		synctest.Sleep(10 * time.Minute)
		for _, want := range []string{"+", "++"} {
			assert.Equal(b, want, b.refresh(b.tab("b"), hurried, b.mustNotRun).value())
		}
	})
}

func TestWithoutABusARefreshGetsTheNextScheduledPoll(t *testing.T) {
	onMemory(t, func(b *browser) {
		b.bus = nil
		b.poll(b.tab("a"), everyMinute, appending(0))
		c := b.refresh(b.tab("b"), jobs.RefreshOptions{}, b.mustNotRun)
		synctest.Sleep(63 * time.Second)
		assert.Equal(b, "++", c.value())
	})
}

func TestARefreshFailsWithThePollThatItWaitedFor(t *testing.T) {
	for reason, job := range map[string]jobs.Job{
		errOwn.Error(): func(context.Context, jobs.Attempt) ([]byte, error) { return nil, errOwn },
		"no room":      gives(strings.Repeat("x", 1000)),
		"no value":     gives("invalid"),
	} {
		onMemory(t, func(b *browser) {
			log := newPolls()
			b.store.room.Store(100)
			b.poll(b.tab("a"), everyHour, log.by("a", job))
			c := b.refresh(b.tab("b"), jobs.RefreshOptions{Valid: func([]byte) bool { return false }}, b.mustNotRun)
			synctest.Sleep(time.Minute)
			_, err := c.ended()
			assert.ErrorIs(b, err, jobs.ErrPollFailed)
			assert.ErrorContains(b, err, reason)
			assert.Len(b, log.take(), 2)
		})
	}
}

func TestAWaitTimeoutSpansThePollsThatARefreshWaitsFor(t *testing.T) {
	onMemory(t, func(b *browser) {
		b.poll(b.tab("a"), everyHour, appending(2*time.Second))
		c := b.refresh(b.tab("b"), jobs.RefreshOptions{WaitTimeout: 3 * time.Second}, b.mustNotRun)
		synctest.Sleep(3 * time.Second)
		_, err := c.ended()
		assert.Same(b, jobs.ErrWaitTimeout, err)
	})
}

func TestOnceAndRefreshAreRefusedAKeyThatLeadHolds(t *testing.T) {
	onEachBackend(t, func(b *browser) {
		leader := b.tab("a")
		b.lead(leader, untilStopped)
		calls := []*operation{b.once(b.tab("b"), jobs.Options{}, b.mustNotRun), b.refresh(leader, forAMinute, b.mustNotRun)}
		synctest.Sleep(time.Second)
		for _, c := range calls {
			_, err := c.ended()
			assert.ErrorIs(b, err, locks.ErrInvalid)
			assert.ErrorContains(b, err, "a key of its own")
		}
	})
}

func TestListenersGetNoHints(t *testing.T) {
	onMemory(t, func(b *browser) {
		types := &recorder{}
		b.Cleanup(b.tab("listener").OnEvent(func(e jobs.Event) { types.note(string(e.Type)) }))
		b.poll(b.tab("a"), everyHour, gives("v"))
		b.refresh(b.tab("b"), jobs.RefreshOptions{}, b.mustNotRun)
		waitForRoundTrips()
		assert.Equal(b, []string{"tookOver", "started", "completed", "started", "completed", "skipped"}, types.take())
	})
}
