//go:build unix

package main

import (
	"context"
	"math/rand/v2"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/tabonce/tabonce/locks"
)

const (
	tabCount = 10_000
	// Each round spans a heartbeat of every tab, and all together two default leases.
	roundLength  = 4 * time.Second
	requestEvery = 2 * time.Millisecond
)

// measureManyTabs has each tab, in a browser of its own, hold a lock throughout, while
// tabs at random take a second one.
func measureManyTabs(ctx context.Context, r *rig) (series, error) {
	arbiter, err := r.startArbiter(ctx)
	if err != nil {
		return nil, err
	}
	idle, err := arbiter.residentKiB(ctx)
	if err != nil {
		return nil, err
	}
	h := holders{done: make(chan struct{})}
	if err := h.open(ctx, func(i int) *locks.Manager { return r.openTab(arbiter, strconv.Itoa(i), nil) }); err != nil {
		return nil, err
	}
	figures := series{}
	for range rounds {
		waits, err := h.timeGrants(ctx)
		if err != nil {
			return nil, err
		}
		resident, err := arbiter.residentKiB(ctx)
		if err != nil {
			return nil, err
		}
		figures.add("p99", percentile(waits, 99))
		figures.add("KiB", (resident-idle)/tabCount)
	}
	figures.add("lost", float64(h.release()))
	return figures, nil
}

type holders struct {
	tabs    []*locks.Manager
	done    chan struct{}
	running sync.WaitGroup
	lost    atomic.Int64
}

func (h *holders) open(ctx context.Context, openTab func(int) *locks.Manager) error {
	var opening errgroup.Group
	opening.SetLimit(64)
	for i := range tabCount {
		tab := openTab(i)
		h.tabs = append(h.tabs, tab)
		opening.Go(func() error { return h.hold(ctx, tab) })
	}
	return opening.Wait()
}

// hold returns once tab has the lock, which it keeps until release.
func (h *holders) hold(ctx context.Context, tab *locks.Manager) error {
	granted := make(chan error, 2)
	h.running.Go(func() {
		err := tab.Request(ctx, "leader", locks.Options{}, func(ctx context.Context, _ locks.Lock) error {
			granted <- nil
			<-h.done
			return ctx.Err()
		})
		if err != nil {
			h.lost.Add(1)
			granted <- err
		}
	})
	return <-granted
}

func (h *holders) release() (lost int64) {
	close(h.done)
	h.running.Wait()
	return h.lost.Load()
}

// timeGrants makes requests at a steady rate however long the answers take, so that a stall counts
// against every request that it delays.
func (h *holders) timeGrants(ctx context.Context) ([]time.Duration, error) {
	waits := make([]time.Duration, roundLength/requestEvery)
	var requests errgroup.Group
	began := time.Now()
	for i := range waits {
		time.Sleep(time.Until(began.Add(time.Duration(i) * requestEvery)))
		lock, asked := lockerOf(h.tabs[rand.N(tabCount)]), time.Now()
		requests.Go(func() error { return lock(ctx, "job", func() { waits[i] = time.Since(asked) }) })
	}
	return waits, requests.Wait()
}

// percentile is in milliseconds.
func percentile(times []time.Duration, p int) float64 {
	slices.Sort(times)
	return times[len(times)*p/100].Seconds() * 1000
}
