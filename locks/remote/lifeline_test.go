//go:build !js

package remote_test

import (
	"context"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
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

func crash(b *testbed.Cluster, tab *testbed.Tab) {
	freeze(b, tab)
	tab.Die()
	tab.Socket().Cut()
}

func loseStore(b *testbed.Cluster, faults testbed.Faults) {
	b.Kill(0)
	b.Disk = testbed.NewDisk(false)
	b.Disk.Set(faults)
	b.Start(0)
}

func TestACrashFreesLocksWithinTwoRoundTrips(t *testing.T) {
	run(t, func(b *testbed.Cluster) {
		p := b.Profile()
		tab := p.Tab()
		tab.Hold("job")
		waiter := p.Tab().Await("job")
		crash(b, tab)
		b.Pass(5 * time.Millisecond)
		assert.True(b, waiter.Holds())
	})
}

func TestADeadHolderMakesNoLockBusy(t *testing.T) {
	run(t, func(b *testbed.Cluster) {
		p := b.Profile()
		idle := p.Tab()
		idle.Snapshot()
		for _, free := range []func() bool{
			func() bool { return p.Tab().Ask("job", ifAvailable).Holds() },
			func() bool { return len(idle.Snapshot().Held) == 1 },
			func() bool { return idle.Ask("other", ifAvailable).Holds() },
		} {
			dead := p.Tab()
			dead.Ask("job", locks.Options{})
			dead.Hold("other")
			crash(b, dead)
			b.Pass(time.Minute)
			assert.True(b, free())
		}
	})
}

func TestACutOffHolderKeepsItsLockUntilItsFunctionReturns(t *testing.T) {
	inEachOutage(t, func(b *testbed.Cluster, outage testbed.Condition) {
		p := b.Profile()
		tab := p.Tab()
		var waiter *testbed.Request
		err := tab.Request(b.Context(), "job", locks.Options{}, func(ctx context.Context, _ locks.Lock) error {
			waiter = p.Tab().Await("job")
			tab.Set(outage)
			b.Pass(100 * lease)
			assert.True(b, waiter.Waits())
			return ctx.Err()
		})
		require.NoError(b, err)
		b.PassRoundTrips()
		assert.True(b, waiter.Holds())
	})
}

func TestACutOffWaiterHoldsNobodyUpAndQueuesAgain(t *testing.T) {
	inEachOutage(t, func(b *testbed.Cluster, outage testbed.Condition) {
		p := b.Profile()
		tab := p.Tab()
		holder, first, second := p.Tab().Hold("job"), tab.Await("job"), p.Tab().Await("job")
		tab.Set(outage)
		holder.Release()
		assert.Less(b, b.Until(second.Holds), lease)
		tab.Set(testbed.Up)
		second.Release()
		b.Until(first.Holds)
	})
}

func TestABriefCutOrAFreezeCostsAWaiterNoPlace(t *testing.T) {
	run(t, func(b *testbed.Cluster) {
		p := b.Profile()
		tab := p.Tab()
		holder, first, second := p.Tab().Hold("job"), tab.Await("job"), p.Tab().Await("job")
		tab.Set(testbed.Down)
		b.Pass(lease / 4)
		tab.Set(testbed.Up)
		b.Pass(lease)
		tab.Client.SetFrozen(true)
		thaw := freeze(b, tab)
		b.Pass(3 * lease)
		tab.Client.SetFrozen(false)
		thaw(true)
		b.Pass(lease)
		holder.Release()
		b.PassRoundTrips()
		assert.True(b, first.Holds() && second.Waits())
	})
}

func TestAHolderWithNoLifelineIsNeverTakenForGone(t *testing.T) {
	run(t, func(b *testbed.Cluster) {
		timed := b.Tab()
		holder, waiter := timed.Hold("job"), b.Profile().Tab().Await("job")
		timed.Set(testbed.Down)
		b.Pass(lease / 3)
		timed.Set(testbed.Up)
		b.Pass(3 * lease)
		require.True(b, holder.Holds() && waiter.Waits())
		timed.Set(testbed.Down)
		assert.Greater(b, b.Until(waiter.Holds), lease/2)
	})
}

func TestALostStoreGrantsNothingUntilEveryHoldIsDeclared(t *testing.T) {
	run(t, func(b *testbed.Cluster) {
		p := b.Profile()
		tab := p.Tab()
		holder, waiter := tab.Hold("job"), p.Tab().Await("job")
		thaw := freeze(b, tab)
		loseStore(b, testbed.Faults{Skew: -10 * time.Minute})
		free := p.Tab().Enqueue("free", locks.Options{})
		b.Pass(10 * lease)
		require.True(b, waiter.Waits() && free.Waits())

		thaw(false)
		b.Until(free.Holds)
		b.Pass(lease)
		require.True(b, holder.Holds() && waiter.Waits())
		holder.Release()
		b.PassRoundTrips()
		assert.Greater(b, waiter.Token(), holder.Token(), "though the new store's clock is behind")
	})
}

func TestADeclaredHoldCountsThoughTheNewStoreHasGrantedItsLock(t *testing.T) {
	run(t, func(b *testbed.Cluster) {
		p := b.Profile()
		tab := p.Tab()
		tab.Hold("job")
		thaw := freeze(b, tab)
		loseStore(b, testbed.Faults{})
		timed := b.Tab()
		timed.Hold("job")
		thaw(false)
		b.Pass(lease)
		assert.Len(b, timed.Snapshot().Held, 2)
	})
}

func TestAGrantLeftInAFormerStoreIsNotUsed(t *testing.T) {
	run(t, func(b *testbed.Cluster) {
		p, first, second := b.Profile(), b.Disk, testbed.NewDisk(false)
		moveTo := func(disk *testbed.Disk) {
			b.Kill(0)
			b.StartOn(0, disk)
			b.Pass(lease / 2)
		}
		tab, other := p.Tab(), p.Tab()
		tab.Hold("so that it keeps its lifeline")
		former, waiter := other.Hold("job"), tab.Await("job")
		moveTo(second)
		former.Release()
		b.Until(waiter.Holds)
		next := other.Await("job")

		tab.Set(testbed.Down) // so that the first store grants its old request, and has that stolen
		moveTo(first)
		b.Tab().Ask("job", steal).Release()
		tab.Set(testbed.Up)
		b.Pass(lease)
		assert.True(b, waiter.Holds() && next.Waits())
	})
}

func TestAStoreEmptiedUnderARunningArbiterMakesNoSecondHolder(t *testing.T) {
	for _, cached := range []bool{false, true} {
		testbed.RunReplicas(t, 2, arbiter.Config{}, func(b *testbed.Cluster) {
			b.Kill(1)
			p := b.Profile()
			tab := p.Tab()
			holder := tab.Hold("job")
			if tab.Set(testbed.Down); !cached {
				b.Pass(2 * lease)
			}
			b.Disk.Empty()
			waiter := p.Tab().Await("job")
			tab.Set(testbed.Up)
			b.Pass(lease)
			require.True(b, holder.Holds() && waiter.Waits())
			holder.Release()
			b.Until(waiter.Holds)
		})
	}
}

func TestTabsThatWaitForAHolderOnAnotherStoreBackOff(t *testing.T) {
	run(t, func(b *testbed.Cluster) {
		p := b.Profile()
		tab, waiter := p.Tab(), p.Tab()
		tab.Hold("job")
		waiter.Await("job")
		p.Tab().Await("job")
		tab.Set(testbed.Down)
		loseStore(b, testbed.Faults{})
		b.Pass(lease)
		assert.Less(b, waiter.Sockets(), 30)
	})
}

func TestProbesDoNotKeepASlowHolderFromReconnecting(t *testing.T) {
	run(t, func(b *testbed.Cluster) {
		p := b.Profile()
		tab := p.Tab()
		tab.Hold("job")
		p.Tab().Await("job")
		tab.Delay = time.Second
		tab.Socket().Cut()
		b.Until(tab.Enqueue("free", locks.Options{}).Holds)
	})
}

func TestAHolderThatDiedWithTheArbiterMakesNoLockBusy(t *testing.T) {
	run(t, func(b *testbed.Cluster) {
		p := b.Profile()
		tab := p.Tab()
		tab.Hold("job")
		b.Kill(0)
		crash(b, tab)
		b.Start(0)
		assert.True(b, p.Tab().Ask("job", ifAvailable).Holds())
	})
}

func TestADeadHolderThatIsMissingFromTheRosterStrandsNobody(t *testing.T) {
	run(t, func(b *testbed.Cluster) {
		p := b.Profile()
		tab := p.Tab()
		tab.Hold("job")
		waiter := p.Tab().Await("job")
		p.LoseRoster()
		crash(b, tab)
		assert.Less(b, b.Until(waiter.Holds), time.Second)
	})
}

func TestArbitersThatShareNoStoreMakeOneHolderAndSaySo(t *testing.T) {
	var log strings.Builder
	testbed.RunReplicas(t, 2, arbiter.Config{Logger: slog.New(slog.NewTextHandler(&log, nil))}, func(b *testbed.Cluster) {
		b.Kill(1)
		b.StartOn(1, testbed.NewDisk(false))
		p := b.Profile()
		holder, waiter := p.Tab().Hold("job"), p.Tab().Enqueue("job", locks.Options{})
		b.Pass(10 * lease)
		require.True(b, holder.Holds() && waiter.Waits())
		holder.Release()
		b.Until(waiter.Holds)
	})
	assert.Regexp(t, "level=ERROR.*do not share a store", log.String())
}

func TestATabThatThawsCutOffIsNotTakenForACopy(t *testing.T) {
	run(t, func(b *testbed.Cluster) {
		p := b.Profile()
		tab, other := p.Tab(), p.Tab()
		other.Hold("job")
		tab.Await("job")
		thaw := freeze(b, tab)
		b.Pass(lease)
		tab.Set(testbed.Silent)
		thaw(true) // it closes its lifeline while the arbiter still takes it for frozen
		for range 100 {
			other.Snapshot()
			b.Pass(lease / 100)
		}
		assert.Equal(b, testbed.Scope, p.Scope())
		assert.Empty(b, other.Snapshot().Pending)
	})
}

func TestACopiedProfileTakesNoLockFromTheOriginal(t *testing.T) {
	for name, copyFirst := range map[string]bool{"copied while closed": true, "copied while open": false} {
		t.Run(name, func(t *testing.T) {
			run(t, func(b *testbed.Cluster) {
				original := b.Profile()
				duplicate := original.Copy()
				tab := original.Tab()
				holder, waiter := tab.Hold("job"), original.Tab().Await("job")
				if copyFirst {
					tab.Set(testbed.Down)
				} else {
					duplicate = original.Copy()
					freeze(b, tab)
				}
				other := duplicate.Tab().Enqueue("job", locks.Options{})
				b.Pass(10 * lease)
				assert.True(b, holder.Holds() && waiter.Waits())
				assert.True(b, other.Holds(), "the copy should have found a scope of its own")
			})
		})
	}
}

func TestTheLifelinesOfDeadTabsAreSwept(t *testing.T) {
	run(t, func(b *testbed.Cluster) {
		p := b.Profile()
		for range 50 {
			tab := p.Tab()
			tab.Hold("job")
			crash(b, tab)
		}
		assert.LessOrEqual(b, p.Listed(), 2)
		assert.Equal(b, testbed.Scope, p.Scope())
	})
}

func TestLimitsEndNoLeaseThatOnlyProofMayEnd(t *testing.T) {
	testbed.Run(t, arbiter.Config{Limits: arbiter.Limits{Leases: 2, TabsPerScope: 1}}, func(b *testbed.Cluster) {
		p := b.Profile()
		tab := p.Tab()
		holder := tab.Hold("job")
		tab.Set(testbed.Down)
		b.Pass(2 * lease)
		other := b.Tab()
		other.Scope = "another browser"
		other.Hold("job")

		waiter := p.Tab().Await("job")
		b.Pass(2 * lease)
		require.True(b, holder.Holds() && waiter.Waits())
		crash(b, tab)
		b.Until(waiter.Holds)
	})
}

func TestAHostThatHasConnectedOutlastsA404(t *testing.T) {
	a, err := arbiter.New(testbed.NewDisk(false).Mount(), arbiter.Config{})
	require.NoError(t, err)
	defer a.Shutdown(t.Context()) //nolint:errcheck // the test is over
	var notFound atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if notFound.Add(-1) >= 0 {
			http.NotFound(w, r)
		} else {
			a.ServeHTTP(w, r)
		}
	}))
	defer server.Close()
	client := remote.New(remote.Config{Transport: remote.WebSocket{URL: server.URL, Scope: "hosts"}})
	defer client.Close()
	request := func() error {
		return locks.New(client).Request(t.Context(), "job", locks.Options{}, func(context.Context, locks.Lock) error { return nil })
	}

	notFound.Store(1)
	require.ErrorIs(t, request(), remote.ErrNoArbiter)
	require.NoError(t, request())
	notFound.Store(3)
	client.Reconnect()
	require.NoError(t, request())
	assert.Negative(t, notFound.Load())
}
