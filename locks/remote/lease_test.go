//go:build !js

package remote_test

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tabonce/tabonce/locks"
	"github.com/tabonce/tabonce/locks/internal/test/testbed"
	"github.com/tabonce/tabonce/locks/remote"
	"github.com/tabonce/tabonce/locks/server/arbiter"
)

const lease = testbed.Lease

var (
	ifAvailable = locks.Options{IfAvailable: true}
	steal       = locks.Options{Steal: true}
	outages     = map[string]testbed.Condition{"sockets break": testbed.Down, "sockets go silent": testbed.Silent}
)

func run(t *testing.T, test func(*testbed.Cluster)) {
	t.Helper()
	testbed.Run(t, arbiter.Config{}, test)
}

func inEachOutage(t *testing.T, test func(*testbed.Cluster, testbed.Condition)) {
	t.Helper()
	for name, outage := range outages {
		t.Run(name, func(t *testing.T) { run(t, func(b *testbed.Cluster) { test(b, outage) }) })
	}
}

// freeze stops a tab's events and timers. Which of them come first on the thaw
// is up to the browser.
func freeze(b *testbed.Cluster, tab *testbed.Tab) (thaw func(timersFirst bool)) {
	tab.Block()
	startTimers := tab.Client.StopTimers()
	return func(timersFirst bool) {
		if !timersFirst {
			tab.Unblock()
		}
		startTimers()
		b.Pass(0)
		tab.Unblock()
	}
}

func TestAHealthyHolderIsNeverDoubtedNorReconnected(t *testing.T) {
	for _, delay := range []time.Duration{time.Millisecond, time.Second} {
		run(t, func(b *testbed.Cluster) {
			tab := b.Tab()
			tab.Delay = delay
			holder := tab.Enqueue("job", locks.Options{})
			b.Until(holder.Holds)
			waiter := b.Tab().Await("job")
			b.Pass(20 * lease)
			assert.True(b, holder.Holds() && !holder.Doubted() && waiter.Waits())
			assert.Equal(b, 1, tab.Sockets())
		})
	}
}

func TestAFrozenHolderKeepsItsLockAndItsContext(t *testing.T) {
	for _, timersFirst := range []bool{false, true} {
		run(t, func(b *testbed.Cluster) {
			tab := b.Tab()
			holder, waiter := tab.Hold("job"), b.Tab().Await("job")
			thaw := freeze(b, tab)
			b.Pass(3 * lease)
			thaw(timersFirst)
			b.Pass(lease)
			assert.True(b, holder.Holds() && waiter.Waits())
			assert.False(b, holder.Doubted(), "it should have asked before it doubted")
		})
	}
}

func TestAGrantThatWaitedOutTheLeaseStartsNothing(t *testing.T) {
	run(t, func(b *testbed.Cluster) {
		first, sleeper := b.Tab().Hold("job"), b.Tab()
		late, next := sleeper.Await("job"), b.Tab().Await("job")
		thaw := freeze(b, sleeper)
		first.Release()
		b.PassRoundTrips()
		sleeper.Socket().Stall(true, true)
		b.Until(next.Holds)

		thaw(false)
		b.Pass(lease)
		require.True(b, late.Waits(), "its old grant is void")
		next.Release()
		b.PassRoundTrips()
		assert.Greater(b, late.Token(), next.Token())
	})
}

func TestAHolderCutOffAloneIsCancelledBeforeTheWaiterRuns(t *testing.T) {
	for offset := time.Duration(0); offset < lease/4; offset += lease / 16 {
		inEachOutage(t, func(b *testbed.Cluster, outage testbed.Condition) {
			tab := b.Tab()
			var waiter *testbed.Request
			err := tab.Request(b.Context(), "job", locks.Options{}, func(ctx context.Context, lock locks.Lock) error {
				waiter = b.Tab().Await("job")
				b.Pass(offset)
				tab.Set(outage)
				cut := time.Now()

				<-ctx.Done()
				require.ErrorIs(b, context.Cause(ctx), locks.ErrLost)
				assert.Greater(b, b.Until(waiter.Holds), lease/10, "the margin between doubt and loss")
				assert.InDelta(b, lease, time.Since(cut), float64(lease/4+lease/50))
				assert.Greater(b, waiter.Token(), lock.Token)
				return nil
			})
			require.ErrorIs(b, err, locks.ErrLost)

			tab.Set(testbed.Up)
			again := tab.Enqueue("job", locks.Options{})
			waiter.Release()
			b.Until(again.Holds)
		})
	}
}

func TestAPlainHoldEndsOnlyWhenTheArbiterSaysSo(t *testing.T) {
	run(t, func(b *testbed.Cluster) {
		tab := b.Tab()
		holder, waiter := tab.Hold("job"), b.Tab().Await("job")
		tab.Set(testbed.Down)
		b.Pass(3 * lease)
		require.True(b, waiter.Holds() && holder.Doubted() && !holder.Ended())
		tab.Set(testbed.Up)
		b.Until(holder.Ended)
		require.ErrorIs(b, holder.Err(), locks.ErrLost)
	})
}

func TestADoubtedLockIsReleasedOnlyWhenItsFunctionReturns(t *testing.T) {
	run(t, func(b *testbed.Cluster) {
		tab := b.Tab()
		var waiter *testbed.Request
		err := tab.Request(b.Context(), "job", locks.Options{}, func(ctx context.Context, _ locks.Lock) error {
			waiter = b.Tab().Await("job")
			b.Kill(0)
			<-ctx.Done()
			b.Start(0)
			b.Pass(3 * lease)
			assert.True(b, waiter.Waits())
			return nil
		})
		require.ErrorIs(b, err, locks.ErrLost)
		b.PassRoundTrips()
		assert.True(b, waiter.Holds())
	})
}

func TestABrowserCutOffAsAWholeLosesNothing(t *testing.T) {
	for away := 3 * lease; away < 6*lease; away += lease / 3 {
		inEachOutage(t, func(b *testbed.Cluster, outage testbed.Condition) {
			first, second := b.Tab(), b.Tab()
			holder, waiter := first.Hold("job"), second.Await("job")
			first.Set(outage)
			second.Set(outage)
			b.Pass(away)

			second.Set(testbed.Up)
			second.Client.Reconnect()
			b.PassRoundTrips()
			require.Equal(b, remote.Connected, second.Client.State())
			first.Set(testbed.Up) // and nothing nudges it
			b.Pass(3 * lease)
			require.True(b, holder.Holds() && waiter.Waits(), "after %v", away)
		})
	}
}

func TestTheFirstTabBackGivesTheOthersOneFullLease(t *testing.T) {
	run(t, func(b *testbed.Cluster) {
		first, second := b.Tab(), b.Tab()
		first.Hold("job")
		waiter := second.Await("job")
		first.Set(testbed.Down)
		second.Set(testbed.Down)
		b.Pass(3 * lease)
		second.Set(testbed.Up)
		second.Client.Wake()
		took := b.Until(waiter.Holds)
		assert.GreaterOrEqual(b, took, lease)
		assert.Less(b, took, lease+lease/3)
	})
}

func TestGoodbyeFreesLocksAtOnce(t *testing.T) {
	for name, leave := range map[string]func(*remote.Client){"Suspend": (*remote.Client).Suspend, "Close": (*remote.Client).Close} {
		t.Run(name, func(t *testing.T) {
			run(t, func(b *testbed.Cluster) {
				tab := b.Tab()
				holder, waiter := tab.Hold("job"), b.Tab().Await("job")
				leave(tab.Client)
				require.ErrorIs(b, holder.Err(), locks.ErrLost)
				b.PassRoundTrips()
				assert.True(b, waiter.Holds())
			})
		})
	}
}

func TestASuspendedWaiterQueuesAgainOnResume(t *testing.T) {
	run(t, func(b *testbed.Cluster) {
		tab, other := b.Tab(), b.Tab()
		holder, waiter := other.Hold("job"), tab.Await("job")
		tab.Client.Suspend()
		b.Pass(3 * lease)
		require.Empty(b, other.Snapshot().Pending)
		tab.Client.Resume()
		holder.Release()
		b.PassRoundTrips()
		assert.True(b, waiter.Holds())
	})
}

func TestCloseCode1001DoesNotShortenALease(t *testing.T) {
	run(t, func(b *testbed.Cluster) {
		tab := b.Tab()
		tab.Hold("job")
		waiter := b.Tab().Await("job")
		freeze(b, tab)
		tab.Socket().GoAway()
		assert.InDelta(b, lease, b.Until(waiter.Holds), float64(lease/10))
	})
}

func TestALossThatIsLearnedAfterTheReleaseIsReported(t *testing.T) {
	run(t, func(b *testbed.Cluster) {
		tab := b.Tab()
		err := tab.Request(b.Context(), "job", locks.Options{}, func(context.Context, locks.Lock) error {
			waiter := b.Tab().Await("job")
			thaw := freeze(b, tab) // so that it has no time to doubt
			tab.Socket().Cut()
			b.Until(waiter.Holds)
			thaw(false)
			return nil
		})
		require.ErrorIs(b, err, locks.ErrLost)
	})
}

func TestATabThatChangesScopeLosesItsHoldsAndMovesItsWaiters(t *testing.T) {
	run(t, func(b *testbed.Cluster) {
		b.Tab().Hold("taken")
		tab := b.Tab()
		holder, waiter := tab.Hold("job"), tab.Await("taken")
		tab.Scope = "after site data was cleared"
		tab.Client.Reconnect()
		b.PassRoundTrips()
		require.ErrorIs(b, holder.Err(), locks.ErrLost)
		assert.True(b, waiter.Holds())
	})
}

// The scope is still in the arbiter's cache here, unlike after a long outage.
func TestAnOutageJustLongerThanAHeartbeatCostsNoLeaseTime(t *testing.T) {
	run(t, func(b *testbed.Cluster) {
		first, second := b.Tab(), b.Tab()
		first.Hold("job")
		waiter := second.Await("job")
		first.Set(testbed.Silent)
		second.Set(testbed.Silent)
		b.Pass(lease * 2 / 5)
		second.Set(testbed.Up)
		second.Client.Reconnect()
		assert.GreaterOrEqual(b, b.Until(waiter.Holds), lease)
	})
}
