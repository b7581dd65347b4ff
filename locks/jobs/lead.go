package jobs

import (
	"context"
	"errors"

	"github.com/tabonce/tabonce/locks"
)

// Lead waits until this tab leads, and runs task for as long as it does. If the
// lock is lost or the page suspended, task's context ends, and once task has
// returned the tab queues again. So it does after a failure of the request that
// can pass, which is a Failed event.
//
// Lead returns the cause when ctx ends, task's error or nil if task returns while
// the tab still leads, and a refusal that cannot change. The timeouts apply to
// each wait and each term.
func (r *Runner) Lead(ctx context.Context, name string, opts Options, task Task) error {
	if err := opts.check(name, task != nil); err != nil {
		return err
	}
	c := campaign{Runner: r, name: name, opts: opts}
	c.lead = func(ctx context.Context, q *request, lock locks.Lock) error {
		defer r.refuseWaiters(name)()
		err := q.run(ctx, 0, func(ctx context.Context) error { return task(ctx, lock) })
		if q.finished = ctx.Err() == nil; q.finished {
			q.report(ctx, 0, err)
		}
		return err
	}
	return c.run(ctx)
}

// A campaign queues for a lock, again after each loss.
type campaign struct {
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

func (c *campaign) run(ctx context.Context) error {
	for c.page.until(ctx, PageSuspended, false) {
		if again, err := c.term(ctx); !again {
			return err
		}
	}
	return context.Cause(ctx)
}

// term waits once, and leads once.
func (c *campaign) term(outer context.Context) (again bool, err error) {
	ctx, end := context.WithCancelCause(outer)
	defer end(nil)
	go func() {
		if c.page.until(ctx, PageSuspended, true) {
			end(ErrSuspended)
		}
	}()

	q := &request{Runner: c.Runner, key: c.name, opts: c.opts}
	var interruption error // what had ended the term by the time the leader returned
	err = q.take(ctx, locks.Options{Steal: c.steal}, func(ctx context.Context, lock locks.Lock) error {
		c.steal, c.pause = false, backoff{}
		c.emit(Event{Type: TookOver, Key: c.name})
		err := c.lead(ctx, q, lock)
		interruption = context.Cause(ctx)
		return err
	}, c.monitors...)

	var why Reason
	switch {
	case !q.granted:
		return c.retry(outer, err), err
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
	q.lose(why)
	return again, err
}

// retry reports whether to ask again after a request that was not granted. After
// a failure it first pauses.
func (c *campaign) retry(ctx context.Context, err error) bool {
	stole := c.steal
	c.steal = errors.Is(err, errTakeover)
	switch {
	case c.steal || isLoss(err) || ctx.Err() != nil:
	case mayPass(err) || stealFailed(stole, err):
		c.fail(c.name, err)
		sleep(ctx, c.pause.next(longestRetry))
	default:
		return false
	}
	return true
}
