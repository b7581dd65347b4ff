package jobs

import (
	"context"

	"github.com/tabonce/tabonce/locks"
)

// IfFree runs task unless the lock is taken, and reports whether it ran. Being busy is
// no error. Nothing is stored, so a tab that asks a moment later runs too.
func (r *Runner) IfFree(ctx context.Context, name string, opts Options, task Task) (ran bool, err error) {
	if err := opts.check(name, task != nil); err != nil {
		return false, err
	}
	q := &request{Runner: r, key: name, opts: opts}
	err = q.withLock(ctx, locks.Options{IfAvailable: true}, func(ctx context.Context, lock locks.Lock) error {
		return q.runTask(ctx, lock, task)
	})
	if q.busy() {
		return false, nil
	}
	return q.granted, err
}
