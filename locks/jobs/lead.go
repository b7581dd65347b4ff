package jobs

import (
	"context"
	"errors"

	"github.com/tabonce/tabonce/locks"
)

// Lead waits until this tab leads, and runs task for as long as it does. If the
// lock is lost or the page suspended, task's context ends, and once task has
// returned the tab queues again.
//
// Lead returns the cause when ctx ends, and task's error or nil if task returns
// while the tab still leads. The timeouts apply to each wait and each term.
func (r *Runner) Lead(ctx context.Context, name string, opts Options, task Task) error {
	if err := opts.check(name, task != nil); err != nil {
		return err
	}
	c := campaign{Runner: r, name: name, opts: opts}
	c.lead = func(ctx context.Context, t *turn, lock locks.Lock) error {
		err := t.run(ctx, 0, func(ctx context.Context) error { return task(ctx, lock) })
		if ctx.Err() == nil {
			t.report(ctx, 0, err)
		}
		return err
	}
	return c.run(ctx)
}

// These end a term or a wait, but not the campaign.
var (
	errHandover = errors.New("a visible tab waits to lead")
	errTakeover = errors.New("the leader is stuck")
)

// A campaign queues for a lock, again after each loss.
type campaign struct {
	*Runner
	name string
	opts Options
	// lead runs for one term.
	lead func(context.Context, *turn, locks.Lock) error
	// follow, if set, runs during each wait, and reports whether to steal.
	follow func(context.Context) bool

	steal bool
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
	waiting, stopWaiting := context.WithCancel(ctx)
	defer stopWaiting()
	steal := c.steal
	if c.follow != nil && !steal {
		go func() {
			if c.follow(waiting) && waiting.Err() == nil {
				end(errTakeover)
			}
		}()
	}

	t := &turn{Runner: c.Runner, key: c.name, opts: c.opts}
	var interruption error // what had ended the term by the time the leader returned
	err = t.take(ctx, locks.Options{Steal: steal}, func(ctx context.Context, lock locks.Lock) error {
		stopWaiting()
		c.emit(Event{Type: TookOver, Key: c.name})
		err := c.lead(ctx, t, lock)
		interruption = context.Cause(ctx)
		return err
	})
	c.steal = !t.granted && errors.Is(err, errTakeover)

	var why Reason
	switch {
	case !t.granted:
		return c.steal || isLoss(err) || steal && errors.Is(err, locks.ErrUnavailable), err
	case t.lockErr != nil:
		return true, nil
	case outer.Err() != nil && t.jobErr != nil:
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
	t.lose(why)
	return again, err
}
