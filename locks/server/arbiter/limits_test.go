//go:build !js

package arbiter_test

import (
	"net/http"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/coder/websocket"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tabonce/tabonce/locks"
	"github.com/tabonce/tabonce/locks/internal/test/testbed"
	"github.com/tabonce/tabonce/locks/internal/wire"
	"github.com/tabonce/tabonce/locks/server/arbiter"
)

func limited(t *testing.T, limits arbiter.Limits, test func(*testbed.Cluster)) {
	t.Helper()
	testbed.Run(t, arbiter.Config{Limits: limits}, test)
}

func TestANameMayHave4KiB(t *testing.T) {
	run(t, func(b *testbed.Cluster) {
		tab := b.Tab()
		requireRefused(b, tab.Ask(strings.Repeat("n", 1<<20), exclusive), locks.ErrLimit, "4096 bytes")
		holder := tab.Hold(strings.Repeat("n", 4096))
		requireRefused(b, tab.Ask(strings.Repeat("n", 4097), exclusive), locks.ErrLimit, "4096 bytes")
		assert.True(b, holder.Holds())
		assert.Equal(b, 1, tab.Sockets())
	})
}

func TestATabMayHave10000RequestsAndResumeThemAll(t *testing.T) {
	run(t, func(b *testbed.Cluster) {
		tab := b.Tab()
		first := tab.Hold("job")
		for range 9_998 {
			tab.Enqueue("job", exclusive)
		}
		last := tab.Await("job")
		requireRefused(b, tab.Ask("job", exclusive), locks.ErrLimit, "10000 outstanding requests")
		b.Tab().Await("job")

		tab.Socket().Cut()
		b.PassRoundTrips()
		require.True(b, first.Holds() && last.Waits())
		first.Release()
		b.Until(first.Released)
		tab.Await("job")
		assert.Len(b, tab.Snapshot().Pending, 10_000)
	})
}

func TestTheArbiterCountsATabsRequestsItself(t *testing.T) {
	limited(t, arbiter.Limits{RequestsPerTab: 2}, func(b *testbed.Cluster) {
		peer := b.Peer()
		peer.Join(testbed.Hello())
		for id, answer := range []wire.Type{wire.Granted, wire.Granted, wire.Ended} {
			require.NoError(b, peer.Send(wire.Message{Type: wire.Request, ID: uint64(id), Flags: wire.Shared}))
			peer.Expect(answer)
		}
	})
}

func TestAScopeMayHave8MiB(t *testing.T) {
	run(t, func(b *testbed.Cluster) {
		tab, name := b.Tab(), strings.Repeat("n", 4096-64)
		first := tab.Hold(name)
		for range 2046 {
			tab.Enqueue(name, exclusive)
		}
		b.Pass(time.Second)
		requireRefused(b, b.Tab().Ask(name+"n", exclusive), locks.ErrLimit, "8388608 bytes")
		b.Tab().Await(name)
		requireRefused(b, b.Tab().Ask("", exclusive), locks.ErrLimit, "8388608 bytes")

		tabInScope(b, "other").Hold(name)
		assert.Len(b, tab.Snapshot().Pending, 2047)
		first.Release()
		b.Until(first.Released)
		b.Tab().Await(name)
	})
}

func tabInScope(b *testbed.Cluster, scope string) *testbed.Tab {
	tab := b.Tab()
	tab.Scope = scope
	return tab
}

func TestAScopeMayHave1000Tabs(t *testing.T) {
	run(t, func(b *testbed.Cluster) {
		for range 999 {
			b.Tab().Enqueue("job", locks.Options{Mode: locks.Shared})
		}
		b.PassRoundTrips()
		last, extra := b.Tab(), b.Tab()
		holder := last.Hold("last")
		requireRefused(b, extra.Ask("extra", exclusive), locks.ErrLimit, "a scope may have 1000 tabs")
		tabInScope(b, "other").Hold("job")

		last.Socket().Cut()
		b.PassRoundTrips()
		require.True(b, holder.Holds(), "a resume needs no room")
		last.Client.Close()
		b.PassRoundTrips()
		extra.Hold("extra")
	})
}

func TestDeadTabsDoNotFillAScopeForGood(t *testing.T) {
	for _, retry := range []time.Duration{time.Second, lease / 2, 3 * lease} {
		limited(t, arbiter.Limits{TabsPerScope: 1}, func(b *testbed.Cluster) {
			dead, next := b.Tab(), b.Tab()
			dead.Hold("job")
			dead.Set(testbed.Down)
			for start := time.Now(); !next.Ask("job", exclusive).Holds(); b.Pass(retry) {
				require.Less(b, time.Since(start), 10*lease, "retrying every %v", retry)
			}
		})
	}
}

func TestAHolderThatReturnsToAFullScopeLearnsOfItsLoss(t *testing.T) {
	limited(t, arbiter.Limits{TabsPerScope: 2}, func(b *testbed.Cluster) {
		tab := b.Tab()
		holder := tab.Hold("job")
		tab.Set(testbed.Down)
		b.Until(b.Tab().Await("job").Holds)
		b.Tab().Hold("other")
		tab.Set(testbed.Up)
		b.Until(holder.Ended)
		require.ErrorIs(b, holder.Err(), locks.ErrLost)
	})
}

func TestLeasesAreLimitedByAddress(t *testing.T) {
	limited(t, arbiter.Limits{LeasesPerAddress: 2}, func(b *testbed.Cluster) {
		tabInScope(b, "1").Hold("job")
		tabInScope(b, "2").Hold("job")
		requireRefused(b, tabInScope(b, "3").Ask("job", exclusive), locks.ErrLimit, "a client address may have 2 tabs")
		other := tabInScope(b, "3")
		other.Address = "2001:db8::1"
		other.Hold("job")
	})
}

func TestAHookNamesTheAddressBehindAProxy(t *testing.T) {
	address := func(r *http.Request) string { return r.Header.Get("X-Real-Ip") }
	testbed.Run(t, arbiter.Config{Address: address, Limits: arbiter.Limits{LeasesPerAddress: 1}}, func(b *testbed.Cluster) {
		for i, ip := range []string{"192.0.2.7", "192.0.2.8", "192.0.2.7"} {
			tab := b.Tab()
			tab.Header.Set("X-Real-Ip", ip)
			assert.Equal(b, i < 2, tab.Ask(strconv.Itoa(i), exclusive).Holds())
		}
	})
}

func TestTheLongestSilentLeasesMakeRoom(t *testing.T) {
	limited(t, arbiter.Limits{Leases: 3}, func(b *testbed.Cluster) {
		live, older, newer := tabInScope(b, "live"), tabInScope(b, "older"), tabInScope(b, "newer")
		liveHold, newerHold, olderHold := live.Hold("job"), newer.Hold("job"), older.Hold("job")
		older.Set(testbed.Down)
		b.PassRoundTrips()
		newer.Set(testbed.Down)

		b.Pass(lease * 9 / 10) // they still believe that they hold their locks
		fourth := tabInScope(b, "fourth")
		requireRefused(b, fourth.Ask("job", exclusive), locks.ErrLimit, "3 tabs in all")
		b.Pass(lease)
		fourth.Hold("job")
		assert.EqualValues(b, 3, b.Arbiter(0).Stats().Leases)

		newer.Set(testbed.Up)
		b.Pass(lease)
		older.Set(testbed.Up)
		b.Pass(lease)
		assert.True(b, liveHold.Holds() && newerHold.Holds())
		require.ErrorIs(b, olderHold.Err(), locks.ErrLost)
	})
}

func TestAMessageMayBeOnlyAsLargeAsTheLimitsNeed(t *testing.T) {
	limited(t, arbiter.Limits{NameBytes: 1000, RequestsPerTab: 10}, func(b *testbed.Cluster) {
		const most, overhead = 1000 + 1024, 6
		peer := b.Peer()
		peer.Join(testbed.Hello())
		require.NoError(b, peer.Send(wire.Message{Type: wire.Request, Name: strings.Repeat("n", most-overhead)}))
		peer.Expect(wire.Ended)
		require.NoError(b, peer.Send(wire.Message{Type: wire.Request, Name: strings.Repeat("n", most-overhead+1)}))
		peer.ExpectClose(websocket.StatusMessageTooBig)
	})
}

func TestAHelloIsDueWithinFiveSeconds(t *testing.T) {
	run(t, func(b *testbed.Cluster) {
		late, punctual := b.Peer(), b.Peer()
		b.Pass(4950 * time.Millisecond)
		punctual.Join(testbed.Hello())
		require.EqualValues(b, 2, b.Arbiter(0).Stats().Connections)
		b.Pass(100 * time.Millisecond)
		assert.EqualValues(b, 1, b.Arbiter(0).Stats().Connections)
		_, err := late.Next()
		require.Error(b, err)
	})
}

func TestASilentScopeIsKeptForSevenDays(t *testing.T) {
	const day = 24 * time.Hour
	run(t, func(b *testbed.Cluster) {
		peer, _ := rawHolder(b)
		peer.Socket().Cut()
		b.Pass(7 * day)
		require.Len(b, b.Disk.Logs(), 1)
		b.Pass(day / 2)
		assert.Empty(b, b.Disk.Logs())
		assert.Zero(b, b.Arbiter(0).Stats().Leases)
	})
}

func TestRetentionCountsFromTheLastHeartbeat(t *testing.T) {
	const retention = 30 * lease
	testbed.Run(t, arbiter.Config{Retention: retention}, func(b *testbed.Cluster) {
		tab := b.Tab()
		holder := tab.Hold("job")
		b.Pass(3 * retention) // with nothing but renewals, which this store drops
		tab.Set(testbed.Down)
		b.Pass(retention - lease)
		tab.Set(testbed.Up)
		b.Pass(lease)
		assert.True(b, holder.Holds())
	})
}

// A tab keeps its lifeline when its browser moves to a new scope.
func TestOneLifelineInTwoScopesCountsAsTwoLeases(t *testing.T) {
	testbed.Run(t, arbiter.Config{Retention: 30 * lease}, func(b *testbed.Cluster) {
		hello := testbed.Hello()
		hello.Version, hello.Secret = wire.WithLifelines, wire.NewLifelineID()
		peers := []*testbed.Peer{b.Peer(), b.Peer()}
		for i, peer := range peers {
			hello.Scope = strconv.Itoa(i)
			require.NoError(b, peer.Send(hello))
			peer.Expect(wire.Members)
		}
		require.EqualValues(b, 2, b.Arbiter(0).Stats().Leases)
		for _, peer := range peers {
			peer.Socket().Cut()
		}
		b.Pass(60 * lease)
		assert.Zero(b, b.Arbiter(0).Stats().Leases)
	})
}
