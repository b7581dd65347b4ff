//go:build !js

package arbiter_test

import (
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/coder/websocket"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tabonce/tabonce/locks"
	"github.com/tabonce/tabonce/locks/internal/test/testbed"
	"github.com/tabonce/tabonce/locks/internal/wire"
	"github.com/tabonce/tabonce/locks/remote"
	"github.com/tabonce/tabonce/locks/server/arbiter"
)

func requireServed(b *testbed.Cluster, tab *testbed.Tab) {
	b.Helper()
	start := time.Now()
	require.NoError(b, tab.Request(b.Context(), "unrelated", exclusive, nothing))
	require.Less(b, time.Since(start), 100*time.Millisecond)
}

// flood sends m up to most times, or until the socket fails.
func flood(peer *testbed.Peer, m wire.Message, most int64) (sent *atomic.Int64, stopped *atomic.Bool) {
	sent, stopped = new(atomic.Int64), new(atomic.Bool)
	go func() {
		for sent.Load() < most && peer.Send(m) == nil {
			sent.Add(1)
		}
		stopped.Store(true)
	}()
	return sent, stopped
}

func TestAClientThatNeverReadsIsNotReadAndThenDropped(t *testing.T) {
	run(t, func(b *testbed.Cluster) {
		peer, other := b.Peer(), b.Tab()
		peer.Join(testbed.Hello())
		b.PassRoundTrips()
		// This makes each snapshot far larger than its query.
		other.Hold(strings.Repeat("n", 4000))
		sent, stopped := flood(peer, wire.Message{Type: wire.Query}, 100_000)
		b.Pass(lease / 4)
		requireServed(b, other)
		stuckAt := sent.Load()
		b.Pass(lease / 4)
		require.False(b, stopped.Load())
		assert.Equal(b, stuckAt, sent.Load())
		assert.Less(b, stuckAt, int64(10_000), "little more than the socket's buffer holds")

		other.Client.Close() // a lease expires only while another tab is heard
		b.Pass(3 * lease)
		assert.Zero(b, b.Arbiter(0).Stats().Connections)
	})
}

func TestAFloodIsSlowedNotFailed(t *testing.T) {
	run(t, func(b *testbed.Cluster) {
		const messages = 12_000
		b.Disk.Set(testbed.Faults{Latency: time.Millisecond})
		peer := b.Peer()
		peer.Join(testbed.Hello())
		var answered atomic.Int64
		go func() {
			for _, err := peer.Next(); err == nil; _, err = peer.Next() {
				answered.Add(1)
			}
		}()
		sent, _ := flood(peer, wire.Message{Type: wire.Release, ID: 1}, messages)
		requireServed(b, b.Tab())
		require.Less(b, sent.Load(), int64(messages))
		b.Until(func() bool { return answered.Load() == messages })
	})
}

func TestGarbageEndsOnlyItsSendersConnection(t *testing.T) {
	run(t, func(b *testbed.Cluster) {
		other, hello := b.Tab(), testbed.Hello()
		holder := other.Hold("job")
		for _, frame := range [][]byte{
			{},
			[]byte(`{"type":"request"}`),
			{byte(wire.Request), 1, 0, 0xff, 0xff, 0xff, 0xff, 0x0f},
			{byte(wire.Renew), byte(wire.Renew)},
			wire.Append(nil, &hello),
			wire.Append(nil, &wire.Message{Type: wire.Granted, ID: 1, Token: 1}),
		} {
			peer := b.Peer()
			peer.Join(hello)
			require.NoError(b, peer.SendFrame(frame))
			require.NoError(b, peer.Send(wire.Message{Type: wire.Request, Name: "job", Flags: wire.Steal}))
			peer.ExpectClose(websocket.StatusProtocolError)
		}
		requireServed(b, other)
		assert.True(b, holder.Holds())
		assert.Equal(b, 1, other.Sockets())
	})
}

func TestRequestsThatAClientShouldHaveRefusedAreRefused(t *testing.T) {
	run(t, func(b *testbed.Cluster) {
		peer := b.Peer()
		peer.Join(testbed.Hello())
		for reason, m := range map[string]wire.Message{
			"reserved":       {Name: "-job"},
			"together":       {Flags: wire.Steal | wire.IfAvailable},
			"exclusive mode": {Flags: wire.Steal | wire.Shared},
			"4096 bytes":     {Name: strings.Repeat("n", 4097)},
			"128 bytes":      {ClientID: strings.Repeat("c", 129)},
		} {
			m.Type = wire.Request
			require.NoError(b, peer.Send(m))
			assert.Contains(b, peer.Expect(wire.Ended).Reason, reason)
		}
		assert.Zero(b, b.Tab().Snapshot())
	})
}

func TestAnotherTabsClientIDGivesNoPowerOverIt(t *testing.T) {
	run(t, func(b *testbed.Cluster) {
		tab := b.TabWith(remote.Config{ClientID: "victim"})
		holder := tab.Hold("job")

		peer, hello := b.Peer(), testbed.Hello()
		hello.ClientID, hello.Secret, hello.Epoch = "victim", "victim", 100
		peer.Join(hello)
		require.NoError(b, peer.Send(wire.Message{Type: wire.Release, ID: 1}))
		require.NoError(b, peer.Send(wire.Message{Type: wire.Goodbye}))
		b.Pass(2 * lease)
		assert.True(b, holder.Holds())
		assert.Len(b, tab.Snapshot().Held, 1)
		assert.Equal(b, 1, tab.Sockets())
	})
}

// rawHolder returns a peer that holds "job", and the hello of its next connection.
func rawHolder(b *testbed.Cluster) (peer *testbed.Peer, resume wire.Message) {
	peer, resume = b.Peer(), testbed.Hello()
	resume.Secret = peer.Join(resume)
	require.NoError(b, peer.Send(wire.Message{Type: wire.Request, ID: 1, Name: "job"}))
	peer.Expect(wire.Granted)
	resume.Epoch, resume.IDs = 3, []uint64{1}
	return peer, resume
}

func TestAStaleHelloChangesNothing(t *testing.T) {
	run(t, func(b *testbed.Cluster) {
		_, resume := rawHolder(b)
		current := b.Peer()
		require.Equal(b, resume.Secret, current.Join(resume))
		current.Expect(wire.Granted)

		for _, epoch := range []uint64{2, 3} {
			stale := b.Peer()
			resume.Epoch, resume.IDs = epoch, nil
			require.NoError(b, stale.Send(resume))
			stale.ExpectClose(websocket.StatusNormalClosure)
		}
		require.NoError(b, current.Send(wire.Message{Type: wire.Query}))
		assert.Len(b, current.Expect(wire.Snapshot).Entries, 1)
	})
}

func TestAnOldSocketsEndDoesNotEndAResumedLease(t *testing.T) {
	for name, end := range map[string]func(*testbed.Peer){
		"goodbye":    func(p *testbed.Peer) { _ = p.Send(wire.Message{Type: wire.Goodbye}) },
		"release":    func(p *testbed.Peer) { _ = p.Send(wire.Message{Type: wire.Release, ID: 1}) },
		"close 1001": func(p *testbed.Peer) { _ = p.Close(websocket.StatusGoingAway, "") },
		"close 4000": func(p *testbed.Peer) { _ = p.Close(remote.CloseGoodbye, "") },
	} {
		t.Run(name, func(t *testing.T) {
			run(t, func(b *testbed.Cluster) {
				old, resume := rawHolder(b)
				waiter := b.Tab().Await("job")
				b.Peer().Join(resume)
				end(old)
				b.Pass(lease / 3)
				assert.True(b, waiter.Waits())
			})
		})
	}
}

func TestCloseCode4000IsAGoodbye(t *testing.T) {
	run(t, func(b *testbed.Cluster) {
		peer, _ := rawHolder(b)
		waiter := b.Tab().Await("job")
		require.NoError(b, peer.Close(remote.CloseGoodbye, ""))
		b.PassRoundTrips()
		assert.True(b, waiter.Holds())
	})
}

func TestAnEndedLeaseIsNeverRevived(t *testing.T) {
	run(t, func(b *testbed.Cluster) {
		peer, resume := rawHolder(b)
		peer.Socket().Cut()
		b.Until(b.Tab().Await("job").Holds)
		assert.NotEqual(b, resume.Secret, b.Peer().Join(resume))
	})
}

func TestAReleaseIsConfirmedBeforeTheNextGrant(t *testing.T) {
	run(t, func(b *testbed.Cluster) {
		peer, _ := rawHolder(b)
		require.NoError(b, peer.Send(wire.Message{Type: wire.Request, ID: 2, Name: "job"}))
		require.NoError(b, peer.Send(wire.Message{Type: wire.Release, ID: 1, Flags: wire.Held}))
		peer.Expect(wire.Released)
		peer.Expect(wire.Granted)
	})
}

func TestNamesThatAreNotUnicodeSurviveARestart(t *testing.T) {
	run(t, func(b *testbed.Cluster) {
		tab := b.Tab()
		var held []locks.Info
		for i, name := range []string{"\xed\xa0\x80", "\xed\xa0\x81", "\ufffd", "\x00", ""} {
			frame := "frame " + strconv.Itoa(i)
			tab.Client.Enqueue(locks.Ask{Name: name, ClientID: frame}, func(locks.Event) {})
			held = append(held, locks.Info{Name: name, ClientID: frame})
		}
		b.PassRoundTrips()
		b.Kill(0)
		b.Start(0)
		assert.Equal(b, locks.Snapshot{Held: held}, b.Tab().Snapshot())
	})
}

func TestARepeatedStealRunsOnce(t *testing.T) {
	run(t, func(b *testbed.Cluster) {
		peer, steal := b.Peer(), wire.Message{Type: wire.Request, ID: 1, Name: "job", Flags: wire.Steal}
		peer.Join(testbed.Hello())
		require.NoError(b, peer.Send(steal))
		peer.Expect(wire.Granted)
		second := b.Tab().Ask("job", locks.Options{Steal: true})
		require.NoError(b, peer.Send(steal))
		b.PassRoundTrips()
		assert.True(b, second.Holds())
	})
}

func TestAResumeDropsWhatItDoesNotList(t *testing.T) {
	run(t, func(b *testbed.Cluster) {
		_, resume := rawHolder(b)
		waiter := b.Tab().Await("job")
		resume.IDs = nil
		require.Equal(b, resume.Secret, b.Peer().Join(resume))
		b.PassRoundTrips()
		assert.True(b, waiter.Holds())
	})
}

func TestTabsThatNeverReadCannotEachPinASnapshot(t *testing.T) {
	testbed.Run(t, arbiter.Config{Limits: arbiter.Limits{ScopeBytes: 1 << 20}}, func(b *testbed.Cluster) {
		tab := b.Tab()
		for i := range 240 {
			tab.Hold(strconv.Itoa(i) + strings.Repeat("n", 4000))
		}
		for range 10 {
			peer := b.Peer()
			peer.Join(testbed.Hello())
			flood(peer, wire.Message{Type: wire.Query}, 10)
			b.PassRoundTrips()
		}
		_, err := tab.Query(b.Context())
		require.ErrorIs(b, err, locks.ErrLimit)
		require.ErrorContains(b, err, "snapshots")
		requireServed(b, tab)

		b.Pass(3 * lease)
		assert.Len(b, tab.Snapshot().Held, 240)
	})
}
