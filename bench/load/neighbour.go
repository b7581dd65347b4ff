//go:build unix

package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strconv"
	"sync"
	"sync/atomic"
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
// many locks and query them without a pause. With those tabs on another arbiter, it
// shows how much of the delay comes from sharing the machine.
func timeNeighbour(ctx context.Context, r *rig) (series, error) {
	arbiter, err := r.startArbiter(ctx)
	if err != nil {
		return nil, err
	}
	other, err := r.startArbiter(ctx)
	if err != nil {
		return nil, err
	}
	lock, figures := lockerOf(r.openTab(arbiter, "quiet", nil)), series{}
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
		for name, noisy := range map[string]server{"beside": arbiter, "apart": other} {
			stop, err := startNoise(ctx, noisy)
			if err != nil {
				return nil, err
			}
			err = measure(name)
			queries, stopErr := stop()
			if err = errors.Join(err, stopErr); err != nil {
				return nil, err
			}
			figures.add(name+" queries", queries)
		}
	}
	return figures, nil
}

// startNoise runs makeNoise in a process of its own, at the lowest priority, since
// a real neighbour's tabs would run on another machine. stop returns its queries for each second.
func startNoise(ctx context.Context, arbiter server) (stop func() (float64, error), err error) {
	cmd := exec.CommandContext(ctx, "nice", "-n", "19", os.Args[0], "-noise", arbiter.address)
	cmd.Stderr = os.Stderr
	stdin, err := cmd.StdinPipe()
	if err != nil {
		return nil, err
	}
	stdout, err := cmd.StdoutPipe()
	if err != nil {
		return nil, err
	}
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	lines := bufio.NewReader(stdout)
	if _, err := lines.ReadString('\n'); err != nil {
		return nil, errors.Join(err, cmd.Wait())
	}
	return func() (rate float64, err error) {
		_ = stdin.Close()
		_, err = fmt.Fscan(lines, &rate)
		return rate, errors.Join(err, cmd.Wait())
	}, nil
}

// makeNoise takes the noisy user's locks, prints a line, and queries until its input
// ends. It then prints how many queries were answered each second.
func makeNoise(ctx context.Context, r *rig, arbiter server) error {
	var granted sync.WaitGroup
	tabs := make([]*locks.Manager, noisyTabs)
	for i := range tabs {
		tabs[i] = r.openTab(arbiter, fmt.Sprint("noisy ", os.Getpid()), nil)
	}
	granted.Add(noisyLocks)
	for i := range noisyLocks {
		answered := sync.OnceFunc(granted.Done)
		tabs[i%noisyTabs].Backend().Enqueue(locks.Ask{Name: "lock " + strconv.Itoa(i)}, func(locks.Event) { answered() })
	}
	granted.Wait()
	fmt.Println("ready")

	ctx, stop := context.WithCancel(ctx)
	go func() {
		_, _ = io.Copy(io.Discard, os.Stdin)
		stop()
	}()
	var queries errgroup.Group
	var answered atomic.Int64
	began := time.Now()
	for _, tab := range tabs {
		queries.Go(func() error {
			for ctx.Err() == nil {
				snapshot, err := tab.Query(context.WithoutCancel(ctx))
				if err != nil || len(snapshot.Held) != noisyLocks {
					return errors.Join(err, fmt.Errorf("a query shows %d locks", len(snapshot.Held)))
				}
				answered.Add(1)
			}
			return nil
		})
	}
	err := queries.Wait()
	fmt.Println(float64(answered.Load()) / time.Since(began).Seconds())
	return err
}
