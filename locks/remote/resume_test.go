//go:build !js

package remote_test

import (
	"context"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tabonce/tabonce/locks"
	"github.com/tabonce/tabonce/locks/internal/test/testbed"
	"github.com/tabonce/tabonce/locks/remote"
	"github.com/tabonce/tabonce/locks/server/arbiter"
)

func TestACutAtAnyStepLosesDoublesAndLeaksNothing(t *testing.T) {
	for name, cut := range map[string]func(*testbed.Socket){
		"broken":        (*testbed.Socket).Cut,
		"close 1001":    (*testbed.Socket).GoAway,
		"half open":     func(s *testbed.Socket) { s.Stall(true, true) },
		"answers lost":  func(s *testbed.Socket) { s.Stall(false, true) },
		"requests lost": func(s *testbed.Socket) { s.Stall(true, false) },
	} {
		t.Run(name, func(t *testing.T) {
			step := int32(0)
			for reached := true; reached; {
				step++
				var writes atomic.Int32
				testbed.Run(t, arbiter.Config{Lease: 2 * time.Second}, func(b *testbed.Cluster) {
					tab := b.Tab()
					tab.Written = func(s *testbed.Socket) {
						if writes.Add(1) == step {
							cut(s)
						}
					}
					useEveryMessage(b, tab)
					reached = writes.Load() >= step
				})
				require.False(t, t.Failed(), "cut at step %d", step)
			}
			assert.Greater(t, step, int32(20))
		})
	}
}

func useEveryMessage(b *testbed.Cluster, tab *testbed.Tab) {
	other := b.Tab()
	release := func(c *testbed.Request) {
		c.Release()
		b.Until(c.Released)
	}
	first := tab.Enqueue("job", locks.Options{})
	b.Until(first.Holds)
	second := other.Await("job")
	third := tab.Enqueue("job", locks.Options{})
	b.Pass(time.Second) // heartbeats
	require.Len(b, tab.Snapshot().Pending, 2)
	busy := tab.Enqueue("job", ifAvailable)
	b.Until(busy.Ended)
	require.ErrorIs(b, busy.Err(), locks.ErrBusy)

	require.True(b, second.Waits())
	release(first)
	b.Until(second.Holds)
	thief := tab.Enqueue("job", steal)
	b.Until(thief.Holds)
	b.Until(second.Ended)
	require.True(b, third.Waits())
	release(thief)
	b.Until(third.Holds)
	last := other.Ask("job", steal)
	b.Until(third.Ended)
	release(third)
	release(last)

	require.NoError(b, first.Err())
	require.NoError(b, thief.Err())
	require.ErrorIs(b, third.Err(), locks.ErrStolen)
	assert.IsIncreasing(b, []uint64{first.Token(), second.Token(), thief.Token(), third.Token(), last.Token()})
	assert.Zero(b, other.Snapshot())
	assert.Zero(b, tab.Client.Tickets())
}

func TestAReplayedStealRunsOnce(t *testing.T) {
	run(t, func(b *testbed.Cluster) {
		tab := b.Tab()
		tab.Snapshot()
		tab.Socket().Stall(false, true)
		first := tab.Ask("job", steal)
		second := b.Tab().Ask("job", steal)
		require.True(b, first.Waits())

		tab.Socket().Cut()
		b.Pass(lease)
		require.ErrorIs(b, first.Err(), locks.ErrStolen)
		assert.True(b, second.Holds())
	})
}

func TestAStealIsNotRepeatedUnderANewLease(t *testing.T) {
	testbed.Run(t, arbiter.Config{Lease: time.Second}, func(b *testbed.Cluster) {
		tab := b.Tab()
		tab.Snapshot()
		tab.Socket().Stall(false, true)
		thief := tab.Ask("job", steal)
		tab.Set(testbed.Down)
		next := b.Tab().Await("job")
		b.Until(next.Holds)

		tab.Set(testbed.Up)
		b.Until(thief.Ended)
		require.ErrorIs(b, thief.Err(), locks.ErrUnavailable)
		b.PassRoundTrips()
		assert.True(b, next.Holds())
	})
}

func TestATheftIsReportedThoughItsNoticeWasLost(t *testing.T) {
	run(t, func(b *testbed.Cluster) {
		tab := b.Tab()
		err := tab.Request(b.Context(), "job", locks.Options{}, func(context.Context, locks.Lock) error {
			tab.Socket().Stall(false, true)
			require.True(b, b.Tab().Ask("job", steal).Holds())
			return nil // the release gets through, and its answer does not
		})
		require.ErrorIs(b, err, locks.ErrStolen)
	})
}

func TestAResumeDropsWhatTheTabGaveUpMeanwhile(t *testing.T) {
	run(t, func(b *testbed.Cluster) {
		tab, other := b.Tab(), b.Tab()
		other.Hold("taken")
		held, unwanted, wanted := tab.Hold("job"), tab.Await("taken"), tab.Await("taken")
		tab.Set(testbed.Down)
		b.PassRoundTrips()
		held.Release()
		unwanted.Release()
		b.Pass(lease / 4)
		require.False(b, held.Released(), "other tabs still see it held")

		tab.Set(testbed.Up)
		b.Until(held.Released)
		seen := other.Snapshot()
		assert.Len(b, seen.Held, 1)
		assert.Len(b, seen.Pending, 1)
		assert.True(b, wanted.Waits())
		require.NoError(b, held.Err())
	})
}

func TestWithNoArbiterWaitersWaitAndImmediateRequestsFail(t *testing.T) {
	inEachOutage(t, func(b *testbed.Cluster, outage testbed.Condition) {
		for _, everConnected := range []bool{false, true} {
			tab := b.Tab()
			if everConnected {
				tab.Snapshot()
			}
			tab.Set(outage)
			waiter := tab.Await("job")
			for _, call := range []func() error{
				func() error { return tab.Request(b.Context(), "free", ifAvailable, forbidden(b)) },
				func() error { return tab.Request(b.Context(), "free", steal, forbidden(b)) },
				func() error { _, err := tab.Query(b.Context()); return err },
			} {
				start := time.Now()
				err := call()
				require.ErrorIs(b, err, locks.ErrUnavailable)
				require.NotErrorIs(b, err, locks.ErrBusy)
				assert.InDelta(b, 3*time.Second, time.Since(start), float64(time.Second/2))
			}
			b.Pass(10 * lease)
			require.True(b, waiter.Waits())
			tab.Set(testbed.Up)
			b.Until(waiter.Holds)
			assert.Len(b, tab.Snapshot().Held, 1, "the failed calls left nothing")
			waiter.Release()
		}
	})
}

func forbidden(b *testbed.Cluster) func(context.Context, locks.Lock) error {
	return func(context.Context, locks.Lock) error {
		b.Error("a function ran without its lock")
		return nil
	}
}

func TestAFrozenTabsImmediateRequestIsAnsweredOnTheThaw(t *testing.T) {
	run(t, func(b *testbed.Cluster) {
		tab := b.Tab()
		tab.Snapshot()
		b.Pass(lease)
		claim := tab.Enqueue("job", ifAvailable)
		thaw := freeze(b, tab)
		b.Pass(3 * lease)
		thaw(true)
		b.PassRoundTrips()
		assert.True(b, claim.Holds(), claim.Err())
	})
}

// A refuser fails every dial, and notes its time.
type refuser chan time.Time

func (r refuser) Dial(l remote.Listener) remote.Conn {
	r <- time.Now()
	go l.Closed(context.DeadlineExceeded)
	return r
}
func (refuser) Send([]byte) {}
func (refuser) Close()      {}

func TestReconnectsBackOffWithJitterAndStopWhenNothingWaits(t *testing.T) {
	run(t, func(b *testbed.Cluster) {
		dials := make(refuser, 1000)
		client := remote.New(remote.Config{Transport: dials})
		ticket := client.Enqueue(locks.Ask{Name: "job"}, func(locks.Event) {})
		b.Pass(time.Minute)
		ticket.Release()
		b.Pass(time.Minute)
		require.Equal(b, remote.Idle, client.State())

		assert.InDelta(b, 45, len(dials), 20)
		gaps := map[time.Duration]bool{}
		for last := <-dials; len(dials) > 0; {
			next := <-dials
			assert.LessOrEqual(b, next.Sub(last), lease/5)
			gaps[next.Sub(last)], last = true, next
		}
		assert.Greater(b, len(gaps), 20)
	})
}

func TestAnArbiterThatKeepsDroppingTheConnectionIsNotHammered(t *testing.T) {
	run(t, func(b *testbed.Cluster) {
		tab := b.Tab()
		tab.Hold("job")
		for range 1000 {
			tab.Socket().Cut()
			b.PassRoundTrips()
		}
		assert.Less(b, tab.Sockets(), 100)
	})
}

func TestStateFollowsTheConnection(t *testing.T) {
	run(t, func(b *testbed.Cluster) {
		var states []remote.State
		tab := b.TabWith(remote.Config{OnState: func(s remote.State) { states = append(states, s) }})
		b.Pass(lease)
		require.Zero(b, tab.Sockets(), "the socket is opened on first use")
		tab.Hold("job")
		tab.Socket().Cut()
		b.PassRoundTrips()
		tab.Client.Close()
		assert.Equal(b, []remote.State{remote.Connecting, remote.Connected, remote.Connecting, remote.Connected, remote.Idle}, states)
		require.ErrorIs(b, tab.Request(b.Context(), "job", locks.Options{}, forbidden(b)), locks.ErrUnavailable)
	})
}

func TestABacklogLongerThanTheLeaseGetsThrough(t *testing.T) {
	testbed.Run(t, arbiter.Config{Lease: 2 * time.Second}, func(b *testbed.Cluster) {
		tab := b.Tab()
		holder := tab.Hold("job")
		b.Disk.Set(testbed.Faults{Latency: 50 * time.Millisecond})
		for range 2000 {
			tab.Enqueue("job", locks.Options{})
		}
		b.Until(tab.Enqueue("free", locks.Options{}).Holds)
		assert.True(b, holder.Holds() && !holder.Doubted())
	})
}
