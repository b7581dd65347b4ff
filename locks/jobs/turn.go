package jobs

import (
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"time"

	"github.com/tabonce/tabonce/locks"
)

// A turn is one request for a job's lock. It keeps what the lock says apart from
// what the job says, since a job may well return a lock's error of its own.
type turn struct {
	*Runner
	key  string
	opts Options

	caller  context.Context
	granted bool
	// lockErr is why the lock was not granted, or was taken away.
	lockErr error
	// jobErr is the job's own error, as opposed to an echo of its context's.
	jobErr error
	// saved is set once the result is stored, which no later loss can undo.
	saved bool
}

// take runs body inside the lock.
func (t *turn) take(ctx context.Context, how locks.Options, body Task) error {
	t.caller = ctx
	inTime := func() bool { return true }
	if t.opts.WaitTimeout > 0 {
		var cancel context.CancelCauseFunc
		ctx, cancel = context.WithCancelCause(ctx)
		defer cancel(nil)
		timer := time.AfterFunc(t.opts.WaitTimeout, func() { cancel(ErrWaitTimeout) })
		defer timer.Stop()
		inTime = timer.Stop
	}

	var err error
	t.lockErr = t.locks.Request(ctx, t.key, how, func(ctx context.Context, lock locks.Lock) error {
		if !inTime() {
			return ErrWaitTimeout
		}
		t.granted = true
		err = body(ctx, lock)
		return nil
	})
	if t.lockErr == nil || t.saved {
		return err
	}
	if t.granted {
		t.lose(t.lossReason())
	}
	switch {
	case t.jobErr != nil:
		return alongWith(t.lockErr, t.jobErr)
	case errors.Is(err, ErrUnsaved):
		return wrap(ErrUnsaved, t.lockErr)
	}
	return t.lockErr
}

// loss returns why the lock, whose context is ctx, has gone. A loss that comes
// from the caller is that of some outer lock, and this one is still held.
func (t *turn) loss(ctx context.Context) error {
	if cause := context.Cause(ctx); isLoss(cause) && !errors.Is(cause, context.Cause(t.caller)) {
		return cause
	}
	return nil
}

// commit is entry.commit, for a holder that has not heard of losing its lock.
func (t *turn) commit(ctx context.Context, e entry, claimed record, out outcome) (record, error) {
	if loss := t.loss(ctx); loss != nil {
		return record{}, wrap(ErrUnsaved, loss)
	}
	return e.commit(ctx, claimed, out)
}

func (t *turn) lossReason() Reason {
	if errors.Is(t.lockErr, locks.ErrStolen) {
		return Stolen
	}
	if state, _ := t.page.current(); state == PageSuspended {
		return Suspended
	}
	return CutOff
}

// lose tells of a loss. For a leader, which goes on, nothing else tells of its error.
func (t *turn) lose(why Reason) {
	e := Event{Type: Lost, Key: t.key, Reason: why}
	if t.jobErr != nil {
		e.Error = t.jobErr.Error()
	}
	t.emit(e)
}

// busy reports, to the other tabs too, that the lock was not free.
func (t *turn) busy() bool {
	busy := !t.granted && errors.Is(t.lockErr, locks.ErrBusy)
	if busy {
		t.skip(t.key, Busy)
	}
	return busy
}

// run calls the user's function, within the run timeout.
func (t *turn) run(ctx context.Context, attempt uint64, fn func(context.Context) error) error {
	if t.opts.RunTimeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeoutCause(ctx, t.opts.RunTimeout, ErrRunTimeout)
		defer cancel()
	}
	t.emit(Event{Type: Started, Key: t.key, Attempt: attempt})
	t.jobErr = nil
	err := protect(func() error { return fn(ctx) })
	cause := context.Cause(ctx)
	if err != nil && cause != nil && (err == ctx.Err() || err == cause) { //nolint:errorlint // one that wraps these has more to say
		return cause
	}
	if t.jobErr = err; err != nil && cause != nil {
		return alongWith(cause, err)
	}
	return err
}

// runTask runs a task, and tells how it ended.
func (t *turn) runTask(ctx context.Context, lock locks.Lock, task Task) error {
	err := t.run(ctx, 0, func(ctx context.Context) error { return task(ctx, lock) })
	t.report(ctx, 0, err)
	return err
}

// runJob returns a value that is nil only along with an error.
func (t *turn) runJob(ctx context.Context, attempt Attempt, job Job) (value []byte, err error) {
	err = t.run(ctx, attempt.Number, func(ctx context.Context) (err error) {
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
func (t *turn) report(ctx context.Context, attempt uint64, err error) {
	switch {
	case !t.saved && t.loss(ctx) != nil: // told as Lost, when the turn ends
	case err != nil:
		t.emit(Event{Type: Failed, Key: t.key, Attempt: attempt, Error: err.Error()})
	default:
		t.emit(Event{Type: Completed, Key: t.key, Attempt: attempt})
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
