//go:build !js

package arbiter_test

import (
	"context"
	"flag"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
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

var queueLength = flag.Int("queue", 100, "how many requests TestAQueueDrains makes")

func TestAQueueDrains(t *testing.T) {
	run(t, func(b *testbed.Cluster) {
		tab := b.Tab()
		tab.Snapshot()
		queueAndDrain(tab.Client, *queueLength)
		assert.Zero(b, tab.Snapshot())
		assert.Less(b, b.Disk.Written(), 200**queueLength, "bytes stored")
	})
}

// Coverage counters measure work exactly, however busy the machine is.
func TestTenTimesTheQueueRunsTenTimesTheStatements(t *testing.T) {
	dir := t.TempDir()
	binary, profile := filepath.Join(dir, "counted"), filepath.Join(dir, "profile")
	command := func(name string, args ...string) {
		output, err := exec.CommandContext(t.Context(), name, args...).CombinedOutput()
		require.NoError(t, err, "%s", output)
	}
	command("go", "test", "-c", "-o", binary, "-covermode=atomic", "-coverpkg=.,../../remote,../../internal/queue,../../internal/codec")
	blocks := func(n int) (total float64) {
		command(binary, "-test.run=^TestAQueueDrains$", "-test.coverprofile="+profile, "-queue="+strconv.Itoa(n))
		counts, err := os.ReadFile(profile)
		require.NoError(t, err)
		for _, line := range strings.Split(strings.TrimSpace(string(counts)), "\n")[1:] {
			count, err := strconv.Atoi(line[strings.LastIndex(line, " ")+1:])
			require.NoError(t, err)
			total += float64(count)
		}
		return total
	}
	assert.InDelta(t, 10, blocks(10_000)/blocks(1_000), 3)
}

// A stalledStore holds up each update of one scope, as a slow decision would.
type stalledStore struct {
	arbiter.Store
	first   sync.Once
	large   arbiter.ScopeID // the first to be updated
	stalled atomic.Bool
	resume  chan struct{}
}

func (s *stalledStore) Update(ctx context.Context, cursors []arbiter.Cursor, decide func(time.Time, []arbiter.Tail) []arbiter.Write) error {
	s.first.Do(func() { s.large = cursors[0].Scope })
	if s.stalled.Load() && slices.ContainsFunc(cursors, func(c arbiter.Cursor) bool { return c.Scope == s.large }) {
		s.resume <- struct{}{}
		<-s.resume
	}
	return s.Store.Update(ctx, cursors, decide)
}

func TestALargeScopeDelaysNoOther(t *testing.T) {
	store := &stalledStore{Store: testbed.NewDisk(false).Mount(), resume: make(chan struct{})}
	url := serve(t, store, arbiter.Config{Lease: time.Hour}).URL
	large, small := connect(t, remote.WebSocket{URL: url, Scope: "large"}), connect(t, remote.WebSocket{URL: url, Scope: "small"})
	for range 1000 {
		large.Backend().Enqueue(locks.Ask{Name: "job"}, func(locks.Event) {})
	}
	_, err := large.Query(t.Context())
	require.NoError(t, err)

	store.stalled.Store(true)
	large.Backend().Query(func(locks.Snapshot, error) {})
	<-store.resume
	_, err = small.Query(t.Context())
	store.stalled.Store(false)
	store.resume <- struct{}{}
	require.NoError(t, err)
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
