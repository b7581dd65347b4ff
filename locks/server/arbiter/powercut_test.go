//go:build !js

package arbiter_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tabonce/tabonce/locks"
	"github.com/tabonce/tabonce/locks/internal/test/testbed"
)

const syncTime = lease / 20

func cutPower(b *testbed.Cluster) {
	b.Kill(0)
	b.Disk.LosePower()
	b.Start(0)
}

// waitsForSync takes and releases a lock, and reports whether that waited for the disk.
func waitsForSync(b *testbed.Cluster, tab *testbed.Tab) bool {
	b.Helper()
	start := time.Now()
	require.NoError(b, tab.Request(b.Context(), "timed", exclusive, nothing))
	return time.Since(start) >= syncTime
}

// holdUnsynced returns a tab that is cut off, and holds "job" by a grant that is not on disk.
func holdUnsynced(b *testbed.Cluster, browser *testbed.Profile) (*testbed.Tab, *testbed.Request) {
	tab := browser.Tab()
	tab.Snapshot()
	b.Pass(time.Second)
	holder := tab.Hold("job")
	tab.Set(testbed.Down)
	return tab, holder
}

func TestAGrantWaitsForTheDiskOnlyIfAClientHasNoLifeline(t *testing.T) {
	run(t, func(b *testbed.Cluster) {
		b.Disk.Set(testbed.Faults{SyncTime: syncTime})
		tab, host := b.Profile().Tab(), b.Tab()
		waitsForSync(b, tab) // connects
		assert.False(b, waitsForSync(b, tab))

		waitsForSync(b, host)
		assert.True(b, waitsForSync(b, host))
		assert.True(b, waitsForSync(b, tab))

		host.Client.Close()
		b.Pass(2 * syncTime)
		assert.False(b, waitsForSync(b, tab))
	})
}

func TestOneScopesSyncDelaysNoOther(t *testing.T) {
	run(t, func(b *testbed.Cluster) {
		tab, host := b.Profile().Tab(), tabInScope(b, "host")
		tab.Snapshot()
		host.Snapshot()
		b.Disk.Set(testbed.Faults{SyncTime: syncTime})
		syncing := host.Await("job")
		assert.False(b, waitsForSync(b, tab))
		b.Until(syncing.Holds)
	})
}

func TestAGrantWhoseSyncFailedIsNotRepeatedUntilItIsSynced(t *testing.T) {
	run(t, func(b *testbed.Cluster) {
		tab := b.Tab()
		tab.Snapshot()
		b.Disk.Set(testbed.Faults{NoSync: true})
		waiter := tab.Enqueue("job", exclusive)
		b.Pass(lease)
		require.True(b, waiter.Waits())
		b.Disk.Set(testbed.Faults{})
		b.Until(waiter.Holds)
	})
}

func TestAGrantLostInAPowerCutMakesNoSecondHolder(t *testing.T) {
	for name, open := range map[string]func(*testbed.Cluster, *testbed.Profile) *testbed.Tab{
		"with a lifeline": func(_ *testbed.Cluster, browser *testbed.Profile) *testbed.Tab { return browser.Tab() },
		"with none":       func(b *testbed.Cluster, _ *testbed.Profile) *testbed.Tab { return b.Tab() },
	} {
		t.Run(name, func(t *testing.T) {
			run(t, func(b *testbed.Cluster) {
				browser := b.Profile()
				tab, holder := holdUnsynced(b, browser)
				cutPower(b)
				waiter := open(b, browser).Enqueue("job", exclusive)
				b.Pass(3 * lease)
				b.Kill(0)
				b.Start(0)
				b.Pass(3 * lease)
				require.True(b, waiter.Waits())

				tab.Set(testbed.Up)
				b.Pass(lease)
				require.True(b, holder.Holds() && waiter.Waits())
				holder.Release()
				b.Until(waiter.Holds)
			})
		})
	}
}

func TestTokensPassThoseLostInAPowerCutThoughTheClockIsSetBack(t *testing.T) {
	run(t, func(b *testbed.Cluster) {
		browser := b.Profile()
		tab := browser.Tab()
		tab.Snapshot()
		b.Pass(time.Second)
		lost := tab.Hold("job")
		b.Kill(0)
		tab.Client.Close() // so that no tab can tell the arbiter the token
		b.Disk.Set(testbed.Faults{Skew: -24 * time.Hour})
		cutPower(b)
		assert.Greater(b, browser.Tab().Hold("job").Token(), lost.Token())
	})
}

func TestAScopeThatNeverRecoversIsDeletedAfterTheRetention(t *testing.T) {
	run(t, func(b *testbed.Cluster) {
		tab, _ := holdUnsynced(b, b.Profile())
		cutPower(b)
		tab.Client.Close()
		b.Pass(16 * 24 * time.Hour)
		assert.Empty(b, b.Disk.Logs())
	})
}

func TestTokensThatTheStoreHasNotReservedWaitForTheDisk(t *testing.T) {
	run(t, func(b *testbed.Cluster) {
		tab := b.Profile().Tab()
		holder := tab.Hold("job")
		var last *testbed.Request
		for range 500 { // granted in one instant, so their tokens run ahead of the clock
			last = tab.Enqueue("job", locks.Options{Mode: locks.Shared})
		}
		b.Pass(time.Second)
		b.Disk.Set(testbed.Faults{SyncTime: syncTime})
		holder.Release()
		assert.GreaterOrEqual(b, b.Until(last.Holds), syncTime)
	})
}
