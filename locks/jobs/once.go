package jobs

import (
	"context"
	"time"
)

// OnceOptions adjust Once.
type OnceOptions struct {
	Options
	// Retention is how long the marker stays, or the record of a failed attempt,
	// if this call writes it. Zero keeps it until Forget.
	Retention time.Duration
	// TakeoverAfter, if set, has one waiter steal the lock from an attempt that has
	// run for that long. The waiter's job then runs, perhaps beside the stuck one.
	TakeoverAfter time.Duration
}

// Once runs job unless an attempt under this key has succeeded, in any tab.
// Every caller gets the value of the one that did.
func (r *Runner) Once(ctx context.Context, key string, opts OnceOptions, job Job) (Result, error) {
	if err := r.checkStored(key, opts.Options, job != nil); err != nil {
		return Result{}, err
	}
	if opts.Retention < 0 || opts.TakeoverAfter < 0 {
		return Result{}, invalid("the retention or the takeover time is negative")
	}
	j := valueJob{
		request:       request{Runner: r, key: key, opts: opts.Options},
		takeoverAfter: opts.TakeoverAfter,
		ref:           r.ref(ctx, key),
		retention:     opts.Retention,
		reason:        Done,
		usable:        func(*storedState) bool { return true },
		job:           job,
	}
	j.ref.marker = true
	return j.get(ctx)
}
