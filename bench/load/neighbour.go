//go:build unix

package main

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/tabonce/tabonce/locks"
)

const (
	noisyTabs  = 8
	noisyLocks = 70_000
	// A user who pauses between cycles meets the arbiter at a random moment.
	cyclePause      = 2 * time.Millisecond
	neighbourCycles = 200
)

// timeNeighbour times one user's cycle, alone and while another user's tabs hold
// many locks and query them without a pause.
func timeNeighbour(ctx context.Context, r *rig) (series, error) {
	arbiter, err := r.startArbiter(ctx)
	if err != nil {
		return nil, err
	}
	var granted sync.WaitGroup
	tabs := make([]*locks.Manager, noisyTabs)
	for i := range tabs {
		tabs[i] = r.openTab(arbiter, "noisy")
	}
	granted.Add(noisyLocks)
	for i := range noisyLocks {
		answered := sync.OnceFunc(granted.Done)
		tabs[i%noisyTabs].Backend().Enqueue(locks.Ask{Name: "lock " + strconv.Itoa(i)}, func(locks.Event) { answered() })
	}
	granted.Wait()

	lock, figures := lockerOf(r.openTab(arbiter, "quiet")), series{}
	measure := func(name string) error {
		times := make([]time.Duration, neighbourCycles)
		for i := range times {
			time.Sleep(cyclePause)
			began := time.Now()
			if err := lock(ctx, "job", func() {}); err != nil {
				return err
			}
			times[i] = time.Since(began)
		}
		figures.add(name+" median", percentile(times, 50))
		figures.add(name+" p90", percentile(times, 90))
		return nil
	}
	for range rounds {
		if err := measure("alone"); err != nil {
			return nil, err
		}
		noise, stop := context.WithCancel(ctx)
		queries := queryUntil(noise, tabs)
		err := measure("beside")
		stop()
		if err = errors.Join(err, queries.Wait()); err != nil {
			return nil, err
		}
	}
	return figures, nil
}

func queryUntil(ctx context.Context, tabs []*locks.Manager) *errgroup.Group {
	var queries errgroup.Group
	for _, tab := range tabs {
		queries.Go(func() error {
			for ctx.Err() == nil {
				snapshot, err := tab.Query(context.WithoutCancel(ctx))
				if err != nil || len(snapshot.Held) != noisyLocks {
					return errors.Join(err, fmt.Errorf("a query shows %d locks", len(snapshot.Held)))
				}
			}
			return nil
		})
	}
	return &queries
}
