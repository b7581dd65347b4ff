package jobs

import (
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"sync"
	"time"

	"github.com/tabonce/tabonce/locks"
)

// A request is one request for a job's lock. It keeps the lock's error apart from
// the job's, since a job may well return a lock's error of its own.
type request struct {
	*Runner
	key  string
	opts Options

	caller  context.Context
	granted bool
	// lockErr is why the lock was not granted, or was taken away.
	lockErr error
	// jobErr is the job's own error, as opposed to an echo of its context's.
	jobErr error
	// finished is set once the outcome is final, so that a loss of the lock
	// no longer matters: the value is stored, or a leader returned by itself.
	finished bool
}

// take runs body inside the lock. The monitors run while it waits.
func (q *request) take(ctx context.Context, how locks.Options, body Task, monitors ...monitor) error {
	q.caller = ctx
	if q.opts.WaitTimeout > 0 {
		monitors = append(monitors, monitor{q.opts.WaitTimeout, func(context.Context) error { return ErrWaitTimeout }})
	}
	stopMonitors := func() error { return nil }
	if len(monitors) > 0 {
		var cancel context.CancelCauseFunc
		ctx, cancel = context.WithCancelCause(ctx)
		defer cancel(nil)
		stopMonitors = startMonitors(ctx, cancel, monitors)
		defer stopMonitors() //nolint:errcheck // Request has returned the error
	}

	var err error
	q.lockErr = q.locks.Request(ctx, q.key, how, func(ctx context.Context, lock locks.Lock) error {
		if err := stopMonitors(); err != nil {
			return err
		}
		q.granted = true
		err = body(ctx, lock)
		return nil
	})
	if q.lockErr == nil || q.finished {
		return err
	}
	if q.granted {
		q.lose(q.lossReason())
	}
	switch {
	case q.jobErr != nil:
		return alongWith(q.lockErr, q.jobErr)
	case errors.Is(err, ErrUnsaved):
		return fmt.Errorf("%w; %w", q.lockErr, err)
	}
	return q.lockErr
}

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

// lost reports whether the lock, whose context is ctx, has gone. A loss that comes
// from the caller is that of some outer lock, and this one is still held.
func (q *request) lost(ctx context.Context) bool {
	cause := context.Cause(ctx)
	return isLoss(cause) && !errors.Is(cause, context.Cause(q.caller))
}

func (q *request) lossReason() Reason {
	if errors.Is(q.lockErr, locks.ErrStolen) {
		return Stolen
	}
	if state, _ := q.page.current(); state == PageSuspended {
		return Suspended
	}
	return CutOff
}

// lose emits Lost. It carries the job's error, which a leader's caller never gets.
func (q *request) lose(why Reason) {
	e := Event{Type: Lost, Key: q.key, Reason: why}
	if q.jobErr != nil {
		e.Error = q.jobErr.Error()
	}
	q.emit(e)
}

// busy reports, to the other tabs too, that the lock was not free.
func (q *request) busy() bool {
	busy := !q.granted && errors.Is(q.lockErr, locks.ErrBusy)
	if busy {
		q.skip(q.key, Busy)
	}
	return busy
}

// run tells that the user's function starts, and calls it.
func (q *request) run(ctx context.Context, attempt uint64, fn func(context.Context) error) error {
	q.emit(Event{Type: Started, Key: q.key, Attempt: attempt})
	return q.invoke(ctx, fn)
}

// invoke calls the user's function, within the run timeout.
func (q *request) invoke(ctx context.Context, fn func(context.Context) error) error {
	if q.opts.RunTimeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeoutCause(ctx, q.opts.RunTimeout, ErrRunTimeout)
		defer cancel()
	}
	q.jobErr = nil
	err := protect(func() error { return fn(ctx) })
	cause := context.Cause(ctx)
	if err != nil && cause != nil && (err == ctx.Err() || err == cause) { //nolint:errorlint // one that wraps these has more to say
		return cause
	}
	if q.jobErr = err; err != nil && cause != nil {
		return alongWith(cause, err)
	}
	return err
}

// runTask runs a task, and tells how it ended.
func (q *request) runTask(ctx context.Context, lock locks.Lock, task Task) error {
	err := q.run(ctx, 0, func(ctx context.Context) error { return task(ctx, lock) })
	q.report(ctx, 0, err)
	return err
}

// runJob returns a value that is nil only along with an error.
func (q *request) runJob(ctx context.Context, attempt Attempt, job Job) (value []byte, err error) {
	err = q.run(ctx, attempt.Number, func(ctx context.Context) (err error) {
		value, err = job(ctx, attempt)
		return err
	})
	switch {
	case err != nil:
		return nil, err
	case value == nil:
		return []byte{}, nil
	}
	return value, nil
}

// report tells how a run ended, while the lock still keeps the next from starting.
func (q *request) report(ctx context.Context, attempt uint64, err error) {
	switch {
	case !q.finished && q.lost(ctx): // take emits Lost
	case err != nil:
		q.emit(Event{Type: Failed, Key: q.key, Attempt: attempt, Error: err.Error()})
	default:
		q.emit(Event{Type: Completed, Key: q.key, Attempt: attempt})
	}
}

func alongWith(cause, own error) error {
	if errors.Is(own, cause) {
		return own
	}
	return fmt.Errorf("%w; the job failed: %w", cause, own)
}

func protect(fn func() error) (err error) {
	defer func() {
		if value := recover(); value != nil {
			err = &PanicError{Value: value, Stack: debug.Stack()}
		}
	}()
	return fn()
}
