package jobs

import (
	"context"
	"errors"
	"fmt"

	"github.com/tabonce/tabonce/locks"
)

// A request is one request for a job's lock. It keeps the lock's error apart from
// the job's, since a job may well return a lock's error of its own.
type request struct {
	*Runner
	key  string
	opts Options

	callerCtx context.Context
	granted   bool
	// lockErr is why the lock was not granted, or was taken away.
	lockErr error
	// jobErr is what the job returned, unless that was only its context's error.
	jobErr error
	// finished is set once the outcome is final, so that a loss of the lock
	// no longer matters: the value is stored, or a leader returned by itself.
	finished bool
}

// withLock runs body inside the lock. The monitors run while it waits.
func (q *request) withLock(ctx context.Context, how locks.Options, body Task, monitors ...monitor) error {
	q.callerCtx = ctx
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
		q.emitLost(q.lossReason())
	}
	switch {
	case q.jobErr != nil:
		return withJobError(q.lockErr, q.jobErr)
	case errors.Is(err, ErrUnsaved):
		return fmt.Errorf("%w; %w", q.lockErr, err)
	}
	return q.lockErr
}

// lost reports whether this lock, whose context is ctx, has been lost. If the caller's
// context has the same cause, it is an enclosing lock that was lost.
func (q *request) lost(ctx context.Context) bool {
	cause := context.Cause(ctx)
	return isLoss(cause) && !errors.Is(cause, context.Cause(q.callerCtx))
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

// emitLost includes the job's error in the event, because Lead does not return it.
func (q *request) emitLost(why Reason) {
	e := Event{Type: Lost, Key: q.key, Reason: why}
	if q.jobErr != nil {
		e.Error = q.jobErr.Error()
	}
	q.emit(e)
}

// busy reports whether the lock was taken, and if so emits Skipped.
func (q *request) busy() bool {
	busy := !q.granted && errors.Is(q.lockErr, locks.ErrBusy)
	if busy {
		q.emitSkipped(q.key, Busy)
	}
	return busy
}

// run emits Started, and calls the user's function.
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
	err := catchPanic(func() error { return fn(ctx) })
	cause := context.Cause(ctx)
	if err != nil && cause != nil && (err == ctx.Err() || err == cause) { //nolint:errorlint // an error that wraps these is the job's own
		return cause
	}
	if q.jobErr = err; err != nil && cause != nil {
		return withJobError(cause, err)
	}
	return err
}

// runTask runs a task, and emits its outcome.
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

// report emits the outcome of a run. It is called inside the lock, so that the event comes
// before those of the next holder.
func (q *request) report(ctx context.Context, attempt uint64, err error) {
	switch {
	case !q.finished && q.lost(ctx): // withLock emits Lost
	case err != nil:
		q.emit(Event{Type: Failed, Key: q.key, Attempt: attempt, Error: err.Error()})
	default:
		q.emit(Event{Type: Completed, Key: q.key, Attempt: attempt})
	}
}
