//go:build !js

// Package testbed runs real clients and arbiters on the fake clock of
// testing/synctest, over a network and a store that fail on demand. Only
// those two are imitated: the WebSocket library on top is the real one.
package testbed

import (
	"cmp"
	"context"
	"log/slog"
	"net/http"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tabonce/tabonce/locks/server/arbiter"
)

// Lease is the arbiter's default.
const Lease = 10 * time.Second

// A Cluster is a store, its arbiters and a load balancer.
type Cluster struct {
	*testing.T
	Disk   *Disk
	Config arbiter.Config

	scopes atomic.Int64 // made by profiles

	mu       sync.Mutex
	replicas []*replica // nil where stopped
	next     int
}

type replica struct {
	*arbiter.Arbiter
	mount   *mount
	sockets []*Socket
}

// Run runs test in a bubble with one arbiter.
func Run(t *testing.T, cfg arbiter.Config, test func(*Cluster)) {
	t.Helper()
	RunReplicas(t, 1, cfg, test)
}

// RunReplicas runs test in a bubble with n arbiters on one store. The test
// fails if it leaves a goroutine behind.
func RunReplicas(t *testing.T, n int, cfg arbiter.Config, test func(*Cluster)) {
	t.Helper()
	cfg.Logger = cmp.Or(cfg.Logger, slog.New(slog.DiscardHandler))
	synctest.Test(t, func(t *testing.T) {
		b := &Cluster{T: t, Disk: NewDisk(n > 1), Config: cfg, replicas: make([]*replica, n)}
		t.Cleanup(func() {
			for i := range n {
				b.Kill(i)
			}
			b.Pass(time.Minute) // for dials and close handshakes to time out
		})
		for i := range n {
			b.Start(i)
		}
		test(b)
	})
}

// Pass lets time go by, and returns when all that is due has happened.
func (*Cluster) Pass(d time.Duration) {
	synctest.Sleep(d)
}

// PassRoundTrips allows time for a few round trips.
func (b *Cluster) PassRoundTrips() { b.Pass(20 * time.Millisecond) }

// Until waits for a condition, and returns how long that took.
func (b *Cluster) Until(condition func() bool) time.Duration {
	b.Helper()
	start := time.Now()
	for synctest.Wait(); !condition(); b.Pass(10 * time.Millisecond) {
		require.Less(b, time.Since(start), 10*Lease, "the condition never held")
	}
	return time.Since(start)
}

// Start starts replica i.
func (b *Cluster) Start(i int) { b.StartOn(i, b.Disk) }

// StartOn starts replica i on a store of the caller's.
func (b *Cluster) StartOn(i int, disk *Disk) {
	m := &mount{Disk: disk}
	a, err := arbiter.New(m, b.Config)
	require.NoError(b, err)
	b.mu.Lock()
	defer b.mu.Unlock()
	b.replicas[i] = &replica{Arbiter: a, mount: m}
}

// Arbiter returns replica i, which must be running.
func (b *Cluster) Arbiter(i int) *arbiter.Arbiter {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.replicas[i].Arbiter
}

// Stop shuts replica i down in good order.
func (b *Cluster) Stop(i int) {
	if r := b.remove(i); r != nil {
		assert.NoError(b, r.Shutdown(context.Background()))
	}
}

// Kill ends replica i as kill -9 would: it writes and sends nothing more.
func (b *Cluster) Kill(i int) {
	if r := b.remove(i); r != nil {
		r.mount.kill()
		for _, s := range r.sockets {
			s.Cut()
		}
		assert.NoError(b, r.Shutdown(context.Background()))
	}
}

func (b *Cluster) remove(i int) (r *replica) {
	b.mu.Lock()
	defer b.mu.Unlock()
	r, b.replicas[i] = b.replicas[i], nil
	return r
}

// route gives s to the running replicas in turn.
func (b *Cluster) route(s *Socket) http.Handler {
	b.mu.Lock()
	defer b.mu.Unlock()
	for range b.replicas {
		r := b.replicas[b.next%len(b.replicas)]
		if b.next++; r != nil {
			r.sockets = append(r.sockets, s)
			return r.Arbiter
		}
	}
	return nil
}
