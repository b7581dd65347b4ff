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
	crowdTabs = 10_000
	// Each round spans a heartbeat of every tab, and all together two default leases.
	crowdRound = 4 * time.Second
	probeEvery = 2 * time.Millisecond
)

// holdCrowd has each tab, in a browser of its own, hold a lock throughout, while
// tabs at random take a second one.
func holdCrowd(ctx context.Context, l *lab) (series, error) {
	arbiter, err := l.startArbiter(ctx)
	if err != nil {
		return nil, err
	}
	idle, err := arbiter.residentKiB(ctx)
	if err != nil {
		return nil, err
	}
	c := crowd{leave: make(chan struct{})}
	if err := c.gather(ctx, func(i int) *locks.Manager { return l.openTab(arbiter, strconv.Itoa(i)) }); err != nil {
		return nil, err
	}
	figures := series{}
	for range rounds {
		waits, err := c.probe(ctx)
		if err != nil {
			return nil, err
		}
		resident, err := arbiter.residentKiB(ctx)
		if err != nil {
			return nil, err
		}
		figures.add("p99", percentile(waits, 99))
		figures.add("KiB", (resident-idle)/crowdTabs)
	}
	figures.add("lost", float64(c.disperse()))
	return figures, nil
}

type crowd struct {
	tabs    []*locks.Manager
	leave   chan struct{}
	holders sync.WaitGroup
	lost    atomic.Int64
}

func (c *crowd) gather(ctx context.Context, open func(int) *locks.Manager) error {
	var arrivals errgroup.Group
	arrivals.SetLimit(64)
	for i := range crowdTabs {
		tab := open(i)
		c.tabs = append(c.tabs, tab)
		arrivals.Go(func() error { return c.hold(ctx, tab) })
	}
	return arrivals.Wait()
}

// hold returns once tab has the lock, which it keeps until the crowd disperses.
func (c *crowd) hold(ctx context.Context, tab *locks.Manager) error {
	granted := make(chan error, 2)
	c.holders.Go(func() {
		err := tab.Request(ctx, "leader", locks.Options{}, func(ctx context.Context, _ locks.Lock) error {
			granted <- nil
			<-c.leave
			return ctx.Err()
		})
		if err != nil {
			c.lost.Add(1)
			granted <- err
		}
	})
	return <-granted
}

func (c *crowd) disperse() (lost int64) {
	close(c.leave)
	c.holders.Wait()
	return c.lost.Load()
}

// probe asks at a steady rate whatever the answers take, so that a stall counts
// against every request that it delays.
func (c *crowd) probe(ctx context.Context) ([]time.Duration, error) {
	waits := make([]time.Duration, crowdRound/probeEvery)
	var probes errgroup.Group
	began := time.Now()
	for i := range waits {
		time.Sleep(time.Until(began.Add(time.Duration(i) * probeEvery)))
		lock, asked := lockerOf(c.tabs[rand.N(crowdTabs)]), time.Now()
		probes.Go(func() error { return lock(ctx, "job", func() { waits[i] = time.Since(asked) }) })
	}
	return waits, probes.Wait()
}

// percentile is in milliseconds.
func percentile(times []time.Duration, p int) float64 {
	slices.Sort(times)
	return times[len(times)*p/100].Seconds() * 1000
}
