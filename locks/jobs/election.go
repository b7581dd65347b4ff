package jobs

import (
	"context"
	"errors"

	"github.com/tabonce/tabonce/locks"
)

// An election queues for a lock, leads while it holds it, and queues again after a loss.
type election struct {
	*Runner
	name string
	opts Options
	// lead runs for one term.
	lead func(context.Context, *request, locks.Lock) error
	// monitors run during each wait.
	monitors []monitor

	steal bool
	pause backoff
}

func (e *election) run(ctx context.Context) error {
	for e.page.until(ctx, PageSuspended, false) {
		if again, err := e.runTerm(ctx); !again {
			return err
		}
	}
	return context.Cause(ctx)
}

// runTerm waits for the lock and leads for one term. It reports whether to queue again.
func (e *election) runTerm(outer context.Context) (again bool, err error) {
	ctx, end := context.WithCancelCause(outer)
	defer end(nil)
	go func() {
		if e.page.until(ctx, PageSuspended, true) {
			end(ErrSuspended)
		}
	}()

	q := &request{Runner: e.Runner, key: e.name, opts: e.opts}
	var interruption error // what had ended the term by the time the leader returned
	err = q.withLock(ctx, locks.Options{Steal: e.steal}, func(ctx context.Context, lock locks.Lock) error {
		e.steal, e.pause = false, backoff{}
		e.emit(Event{Type: TookOver, Key: e.name})
		err := e.lead(ctx, q, lock)
		interruption = context.Cause(ctx)
		return err
	}, e.monitors...)

	var why Reason
	switch {
	case !q.granted:
		return e.retry(outer, err), err
	case q.finished:
		return false, err
	case q.lockErr != nil:
		return true, nil
	case outer.Err() != nil && q.jobErr != nil:
		again, why = false, Stopped
	case outer.Err() != nil:
		again, why = true, Stopped // run returns the cause
	case errors.Is(interruption, ErrSuspended):
		again, why = true, Suspended
	case interruption != nil || errors.Is(err, errHandover):
		again, why = true, HandedOver
	default:
		return false, err
	}
	q.emitLost(why)
	return again, err
}

// retry reports whether to ask again after a request that was not granted. After
// a failure it first pauses.
func (e *election) retry(ctx context.Context, err error) bool {
	stole := e.steal
	e.steal = errors.Is(err, errTakeover)
	switch {
	case e.steal || isLoss(err) || ctx.Err() != nil:
	case isTransient(err) || stealFailed(stole, err):
		e.emitFailed(e.name, err)
		sleep(ctx, e.pause.next(longestRetry))
	default:
		return false
	}
	return true
}
