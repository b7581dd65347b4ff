package jobs

import (
	"context"

	"github.com/tabonce/tabonce/locks"
)

// Lead waits until this tab leads, and runs task for as long as it does. If the
// lock is lost or the page suspended, task's context ends, and once task has
// returned the tab queues again. It also does so after a temporary failure of the
// request, which is a Failed event.
//
// Lead returns the cause when ctx ends, task's error or nil if task returns while
// the tab still leads, and a permanent refusal. The timeouts apply to
// each wait and each term.
//
// The task's context ends with locks.ErrStolen, locks.ErrLost or [ErrSuspended]. Return
// as soon as it does, without waiting on the browser: a page that is being frozen gets
// no further events, and keeps the lock until task has returned. A suspended tab queues
// again once its page is back. A worker is not told that its page is frozen.
func (r *Runner) Lead(ctx context.Context, name string, opts Options, task Task) error {
	if err := opts.check(name, task != nil); err != nil {
		return err
	}
	e := election{Runner: r, name: name, opts: opts}
	e.lead = func(ctx context.Context, q *request, lock locks.Lock) error {
		defer r.refuseWaiters(name)()
		err := q.run(ctx, 0, func(ctx context.Context) error { return task(ctx, lock) })
		if q.finished = ctx.Err() == nil; q.finished {
			q.report(ctx, 0, err)
		}
		return err
	}
	return e.run(ctx)
}
