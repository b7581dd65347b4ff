//go:build !js

package arbiter_test

import (
	"context"
	"strconv"
	"testing"
	"time"

	"github.com/coder/websocket"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tabonce/tabonce/locks"
	"github.com/tabonce/tabonce/locks/internal/test/testbed"
	"github.com/tabonce/tabonce/locks/remote"
	"github.com/tabonce/tabonce/locks/server/arbiter"
)

func TestARestartLosesNoHoldAndStallsNoFreeName(t *testing.T) {
	for name, stop := range map[string]func(*testbed.Cluster){
		"shutdown":  func(b *testbed.Cluster) { b.Stop(0) },
		"kill":      func(b *testbed.Cluster) { b.Kill(0) },
		"power cut": func(b *testbed.Cluster) { b.Kill(0); b.Disk.LosePower() },
	} {
		t.Run(name, func(t *testing.T) {
			run(t, func(b *testbed.Cluster) {
				holder, waiter := b.Tab().Hold("job"), b.Tab().Await("job")
				stop(b)
				b.Pass(3 * lease)
				b.Start(0)
				newcomer := b.Tab()
				newcomer.Hold("free")
				later := newcomer.Await("job")

				b.Pass(3 * lease)
				require.True(b, holder.Holds() && waiter.Waits() && later.Waits())
				if name == "power cut" { // which may lose a place in the queue
					later.Release()
				}
				holder.Release()
				b.PassRoundTrips()
				assert.Greater(b, waiter.Token(), holder.Token())
			})
		})
	}
}

func TestShutdownClosesWith1012AndCanBeRepeated(t *testing.T) {
	run(t, func(b *testbed.Cluster) {
		a := b.Arbiter(0)
		peer, _ := rawHolder(b)
		require.NoError(b, a.Ready(b.Context()))
		go b.Stop(0)
		peer.ExpectClose(websocket.StatusServiceRestart)
		b.PassRoundTrips()
		require.Error(b, a.Ready(b.Context()))

		ctx, cancel := context.WithTimeout(b.Context(), lease)
		defer cancel()
		require.NoError(b, a.Shutdown(ctx))
		require.NoError(b, ctx.Err())
	})
}

func TestAGrantIsSentOnlyOnceStored(t *testing.T) {
	run(t, func(b *testbed.Cluster) {
		tab := b.Tab()
		tab.Snapshot()
		b.Disk.Set(testbed.Faults{Latency: time.Second / 2})
		assert.GreaterOrEqual(b, b.Until(tab.Enqueue("job", exclusive).Holds), time.Second)
	})
}

func TestConcurrentGrantsShareACommit(t *testing.T) {
	run(t, func(b *testbed.Cluster) {
		var tabs []*testbed.Tab
		for i := range 50 {
			tabs = append(tabs, tabInScope(b, strconv.Itoa(i)))
			tabs[i].Snapshot()
		}
		b.Disk.Set(testbed.Faults{Latency: time.Millisecond})
		before := b.Arbiter(0).Stats()
		for _, tab := range tabs {
			tab.Enqueue("job", exclusive)
		}
		b.PassRoundTrips()
		after := b.Arbiter(0).Stats()
		assert.EqualValues(b, 50, after.Grants-before.Grants)
		assert.LessOrEqual(b, after.Commits-before.Commits, int64(2))
	})
}

func TestAFailingStoreAcknowledgesNothingAndRecovers(t *testing.T) {
	for name, faults := range map[string]testbed.Faults{"full": {Full: true}, "ambiguous": {Ambiguous: true}} {
		t.Run(name, func(t *testing.T) {
			run(t, func(b *testbed.Cluster) {
				first, second := b.Tab(), b.Tab()
				kept, given := first.Hold("kept"), first.Hold("given")
				blocked, successor := second.Await("kept"), second.Await("given")

				b.Disk.Set(faults)
				given.Release()
				fresh := second.Enqueue("free", exclusive)
				b.Pass(3 * lease)
				require.True(b, successor.Waits() && fresh.Waits() && !given.Released())
				assert.Positive(b, b.Arbiter(0).Stats().StoreErrors)

				b.Disk.Set(testbed.Faults{})
				b.Pass(lease)
				assert.True(b, successor.Holds() && fresh.Holds() && given.Released())
				assert.True(b, kept.Holds() && blocked.Waits())
				assert.Len(b, first.Snapshot().Held, 3)
			})
		})
	}
}

func TestTokensGrowThoughTheClockIsSetBack(t *testing.T) {
	run(t, func(b *testbed.Cluster) {
		last := uint64(time.Now().UnixMicro())
		for i, between := range []func(*testbed.Tab){
			func(*testbed.Tab) {},
			func(*testbed.Tab) { b.Kill(0); b.Start(0) },
			func(*testbed.Tab) {},
		} {
			tab := b.Tab()
			holder := tab.Hold(strconv.Itoa(i))
			require.Greater(b, holder.Token(), last)
			last = holder.Token()
			b.Disk.Set(testbed.Faults{Skew: -time.Duration(i+1) * time.Hour})
			between(tab)
			b.PassRoundTrips()
			tab.Client.Close()
			b.PassRoundTrips()
			require.Empty(b, b.Disk.Logs(), "only the store's floor is left to keep tokens growing")
		}
	})
}

func TestAClockThatJumpsTakesNoLockAndDelaysNoExpiry(t *testing.T) {
	for _, jump := range []time.Duration{-time.Hour, time.Hour} {
		run(t, func(b *testbed.Cluster) {
			tab := b.Tab()
			holder, waiter := tab.Hold("job"), b.Tab().Await("job")
			b.Disk.Set(testbed.Faults{Skew: jump})
			b.Pass(2 * lease)
			require.True(b, holder.Holds() && waiter.Waits())
			tab.Set(testbed.Down)
			assert.Less(b, b.Until(waiter.Holds), lease+lease/3)
		})
	}
}

func TestAScopeInANewerFormatIsRefusedAndLeftAlone(t *testing.T) {
	run(t, func(b *testbed.Cluster) {
		b.Tab().Hold("job")
		b.Kill(0)
		log := b.Disk.Logs()[0]
		log[len(log)-1].Data[0]++
		written := b.Disk.Written()

		b.Start(0)
		requireRefused(b, b.Tab().Ask("job", exclusive), remote.ErrRefused, "format 4")
		b.Pass(3 * lease)
		assert.Equal(b, written, b.Disk.Written())
		assert.Len(b, b.Disk.Logs(), 1)
		tabInScope(b, "other").Hold("job")
	})
}

func TestCompactionKeepsALogSmallAndLosesNothing(t *testing.T) {
	run(t, func(b *testbed.Cluster) {
		tab, absent := b.Tab(), b.Tab()
		stolen := absent.Hold("kept")
		absent.Set(testbed.Down)
		holder := tab.Ask("kept", locks.Options{Steal: true})
		for range 500 {
			require.NoError(b, tab.Request(b.Context(), "job", exclusive, nothing))
		}
		size := 0
		for _, entry := range b.Disk.Logs()[0] {
			size += len(entry.Data)
		}
		assert.Less(b, size, 10<<10)

		b.Kill(0)
		b.Start(0)
		b.Tab().Await("kept")
		absent.Set(testbed.Up)
		b.Until(stolen.Ended)
		require.ErrorIs(b, stolen.Err(), locks.ErrStolen)
		assert.True(b, holder.Holds())
	})
}

func TestReplicasHandOverAtOnceOrByTheNextHeartbeat(t *testing.T) {
	for noHints, within := range map[bool]time.Duration{false: 20 * time.Millisecond, true: lease/4 + 20*time.Millisecond} {
		testbed.RunReplicas(t, 2, arbiter.Config{}, func(b *testbed.Cluster) {
			b.Disk.Set(testbed.Faults{NoHints: noHints})
			holder, waiter := b.Tab().Hold("job"), b.Tab().Await("job")
			require.EqualValues(b, 1, b.Arbiter(1).Stats().Connections)
			b.Pass(3 * lease)
			holder.Release()
			assert.LessOrEqual(b, b.Until(waiter.Holds), within)
		})
	}
}

func TestAReplicaThatFellBehindTheLogCatchesUp(t *testing.T) {
	testbed.RunReplicas(t, 2, arbiter.Config{}, func(b *testbed.Cluster) {
		b.Disk.Set(testbed.Faults{NoHints: true})
		busy, quiet := b.Tab(), b.Tab()
		holder, waiter, stolen := busy.Hold("job"), quiet.Await("job"), quiet.Hold("stolen")
		holder.Release()
		busy.Enqueue("stolen", locks.Options{Steal: true})
		for range 300 { // several compactions inside one heartbeat
			require.NoError(b, busy.Request(b.Context(), "churn", exclusive, nothing))
		}
		require.True(b, waiter.Waits())
		b.Until(waiter.Holds)
		require.ErrorIs(b, stolen.Err(), locks.ErrStolen)
	})
}
