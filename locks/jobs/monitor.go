package jobs

import (
	"context"
	"sync"
	"time"
)

// A monitor starts once a request has waited for a while, and can end the wait
// by returning an error. Its context ends with the wait.
type monitor struct {
	after time.Duration
	run   func(context.Context) error
}

// startMonitors passes the first error of a monitor to fail, unless stop was called
// before. stop returns that error, so a grant and a monitor never both win.
func startMonitors(ctx context.Context, fail context.CancelCauseFunc, monitors []monitor) (stop func() error) {
	ctx, cancel := context.WithCancel(ctx)
	var decide sync.Once
	var failure error
	timers := make([]*time.Timer, len(monitors))
	for i, m := range monitors {
		timers[i] = time.AfterFunc(m.after, func() {
			if err := m.run(ctx); err != nil && ctx.Err() == nil {
				decide.Do(func() { failure = err; fail(err) })
			}
		})
	}
	return func() error {
		decide.Do(func() {})
		cancel()
		for _, timer := range timers {
			timer.Stop()
		}
		return failure
	}
}
