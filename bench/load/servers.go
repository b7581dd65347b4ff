//go:build unix

package main

import (
	"context"
	"fmt"
	"strconv"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"
)

const window = time.Second

// A load is a number of clients that each take one lock over and over.
type load struct {
	name    string
	clients int
	// together puts them in one browser, whose changes the arbiter stores as one.
	together bool
	// contended has them share the lock, and counts only grants to another client than the last.
	contended bool
}

var loads = []load{
	{name: "cycles", clients: 64},
	{name: "cycles in one browser", clients: 64, together: true},
	{name: "hand-offs", clients: 8, together: true, contended: true},
}

// compareServers measures the arbiter on each store, and etcd.
func compareServers(ctx context.Context, r *rig) (series, error) {
	dialers, err := startContenders(ctx, r)
	if err != nil {
		return nil, err
	}
	return compare(ctx, loads, dialers)
}

// compare runs each load on each contender in turn, in each round.
func compare(ctx context.Context, loads []load, dialers map[string]dialer) (_ series, err error) {
	figures := series{}
	for _, load := range loads {
		clients := map[string][]locker{}
		for contender, dial := range dialers {
			if clients[contender], err = load.connect(dial); err != nil {
				return nil, fmt.Errorf("%s: %w", contender, err)
			}
		}
		for round := range 1 + rounds {
			for contender, lockers := range clients {
				rate, err := load.run(ctx, lockers)
				if err != nil {
					return nil, fmt.Errorf("%s: %w", contender, err)
				}
				if round > 0 { // the first warms up
					figures.add(contender+" "+load.name, rate)
				}
			}
		}
	}
	return figures, nil
}

func startContenders(ctx context.Context, r *rig) (map[string]dialer, error) {
	embedded, err := r.startArbiter(ctx)
	if err != nil {
		return nil, err
	}
	database, err := r.startPostgres(ctx)
	if err != nil {
		return nil, err
	}
	shared, err := r.startArbiter(ctx, "-postgres", database)
	if err != nil {
		return nil, err
	}
	peer, err := r.startEtcd(ctx)
	if err != nil {
		return nil, err
	}
	return map[string]dialer{"embedded": r.arbiterDialer(embedded, nil), "PostgreSQL": r.arbiterDialer(shared, nil), "etcd": r.etcdDialer(peer)}, nil
}

func (d load) connect(dial dialer) (lockers []locker, err error) {
	lockers = make([]locker, d.clients)
	for i := range lockers {
		group := d.name
		if !d.together {
			group += strconv.Itoa(i)
		}
		if lockers[i], err = dial(group); err != nil {
			return nil, err
		}
	}
	return lockers, nil
}

// run returns the count for each second.
func (d load) run(ctx context.Context, lockers []locker) (float64, error) {
	var count, last atomic.Int64
	var group errgroup.Group
	began := time.Now()
	for i, lock := range lockers {
		name := "job"
		if !d.contended {
			name += strconv.Itoa(i)
		}
		held := func() {
			if !d.contended || last.Swap(int64(i)) != int64(i) {
				count.Add(1)
			}
		}
		group.Go(func() (err error) {
			for err == nil && time.Since(began) < window {
				err = lock(ctx, name, held)
			}
			return err
		})
	}
	err := group.Wait()
	return float64(count.Load()) / time.Since(began).Seconds(), err
}
