//go:build !js

package arbiter_test

import (
	"runtime"
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/tabonce/tabonce/locks"
	"github.com/tabonce/tabonce/locks/internal/testbed"
	"github.com/tabonce/tabonce/locks/remote"
	"github.com/tabonce/tabonce/locks/server/arbiter"
)

// queueAndDrain queues n requests for one name, and releases each as it is granted.
func queueAndDrain(backend locks.Backend, n int) {
	granted := make(chan struct{}, n)
	tickets := make([]locks.Ticket, n)
	for i := range tickets {
		tickets[i] = backend.Enqueue(locks.Ask{Name: "job"}, func(e locks.Event) {
			if e.Type == locks.Granted {
				granted <- struct{}{}
			}
		})
	}
	for _, ticket := range tickets {
		<-granted
		ticket.Release()
	}
}

func TestTenTimesTheQueueCostsTenTimesAsMuch(t *testing.T) {
	cost := func(n int) (allocated, stored float64) {
		run(t, func(b *testbed.Bed) {
			tab := b.Tab()
			tab.Snapshot()
			var before, after runtime.MemStats
			runtime.ReadMemStats(&before)
			queueAndDrain(tab.Client, n)
			runtime.ReadMemStats(&after)
			allocated, stored = float64(after.TotalAlloc-before.TotalAlloc), float64(b.Disk.Written())
		})
		return allocated, stored
	}
	allocated, stored := cost(1_000)
	allocatedTenfold, storedTenfold := cost(10_000)
	assert.InDelta(t, 10, allocatedTenfold/allocated, 3, "bytes allocated by client and arbiter")
	assert.InDelta(t, 10, storedTenfold/stored, 3, "bytes stored")
}

// The time for each request should not depend on the length of the queue.
func BenchmarkQueuedRequests(b *testing.B) {
	for _, n := range []int{1_000, 10_000} {
		b.Run(strconv.Itoa(n), func(b *testing.B) {
			url := serve(b, testbed.NewDisk(false).Mount(), arbiter.Config{Limits: arbiter.Limits{RequestsPerTab: 2 * n}}).URL
			tab := connect(b, remote.WebSocket{URL: url, Scope: "browser"})
			for b.Loop() {
				queueAndDrain(tab.Backend(), n)
			}
			b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*n), "ns/request")
		})
	}
}
