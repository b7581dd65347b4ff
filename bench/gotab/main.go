//go:build js

// Gotab times the Go API in a tab, with the patterns of ../page/jobs.ts.
package main

import (
	"context"
	"errors"
	"math/rand/v2"
	"strconv"
	"time"

	"github.com/hack-pad/safejs"

	"github.com/tabonce/tabonce/internal/browser/jsx"
	"github.com/tabonce/tabonce/locks"
	"github.com/tabonce/tabonce/locks/browser"
	"github.com/tabonce/tabonce/locks/browser/jobstate"
	"github.com/tabonce/tabonce/locks/jobs"
)

func main() {
	manager := jsx.Must(browser.Open(browser.Options{}))
	runner := jobstate.NewRunner(manager, jobstate.Options{})
	floor := newFloor()
	timeInGo := jsx.Func(func(args []safejs.Value) any {
		pattern, span := jsx.GoString(args[0]), time.Duration(jsx.Must(args[2].Int()))*time.Millisecond
		t := trial{manager, runner, floor, newKey(), make([]byte, jsx.Must(args[1].Int()))}
		_, _ = rand.NewChaCha8([32]byte{}).Read(t.value)
		result := jsx.Must(jsx.Global("Promise").Call("withResolvers"))
		go func() {
			if mean, err := t.time(context.Background(), pattern, span); err != nil {
				jsx.Must(result.Call("reject", err.Error()))
			} else {
				jsx.Must(result.Call("resolve", mean.Seconds()*1000))
			}
		}()
		return jsx.Get(result, "promise")
	})
	if err := safejs.Global().Set("timeInGo", timeInGo); err != nil {
		panic(err)
	}
	select {}
}

type trial struct {
	manager *locks.Manager
	runner  *jobs.Runner
	floor   *floor
	key     string
	value   []byte
}

func newKey() string { return "job " + strconv.FormatUint(rand.Uint64(), 10) }

func nothing(context.Context, locks.Lock) error { return nil }

func (t trial) job(context.Context, jobs.Attempt) ([]byte, error) { return t.value, nil }

func (t trial) step(ctx context.Context, pattern string) (err error) {
	switch pattern {
	case "request":
		err = t.manager.Request(ctx, t.key, locks.Options{}, nothing)
	case "ifFree":
		_, err = t.runner.IfFree(ctx, t.key, jobs.Options{}, nothing)
	case "lead":
		err = t.runner.Lead(ctx, t.key, jobs.Options{}, nothing)
	case "once, new":
		_, err = t.runner.Once(ctx, newKey(), jobs.OnceOptions{}, t.job)
	case "once, done":
		_, err = t.runner.Once(ctx, t.key, jobs.OnceOptions{}, t.job)
	case "refresh, stale":
		_, err = t.runner.Refresh(ctx, t.key, jobs.RefreshOptions{}, t.job)
	case "refresh, fresh":
		_, err = t.runner.Refresh(ctx, t.key, jobs.RefreshOptions{MaxAge: time.Hour}, t.job)
	case "floor of request":
		err = t.floor.lock()
	case "floor of once, done":
		err = t.floor.read(ctx)
	default:
		err = errors.New("no pattern " + pattern)
	}
	return err
}

// time gives the mean time of one call, over about span.
func (t trial) time(ctx context.Context, pattern string, span time.Duration) (time.Duration, error) {
	if pattern == "poll" {
		return t.timePolls(ctx, span)
	}
	err := t.step(ctx, pattern)
	began, count := time.Now(), 0
	for ; err == nil && time.Since(began) < span; count++ {
		err = t.step(ctx, pattern)
	}
	return time.Since(began) / time.Duration(max(count, 1)), err
}

func (t trial) timePolls(ctx context.Context, span time.Duration) (time.Duration, error) {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	var starts []time.Time
	err := t.runner.Poll(ctx, t.key, jobs.PollOptions{Every: time.Millisecond}, func(context.Context, jobs.Attempt) ([]byte, error) {
		if starts = append(starts, time.Now()); time.Since(starts[0]) >= span {
			stop()
		}
		return t.value, nil
	})
	if ctx.Err() == nil {
		return 0, err
	}
	return starts[len(starts)-1].Sub(starts[0]) / time.Duration(len(starts)-1), nil
}
