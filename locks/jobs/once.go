package jobs

import (
	"context"
	"time"
)

// OnceOptions adjust Once.
type OnceOptions struct {
	Options
	// Retention is how long the marker stays, if this call writes it. Zero keeps
	// it until Forget.
	Retention time.Duration
}

// Once runs job unless an attempt under this key has succeeded, in any tab.
// Every caller gets the value of the one that did.
func (r *Runner) Once(ctx context.Context, key string, opts OnceOptions, job Job) (Result, error) {
	if err := r.checkStored(key, opts.Options, job != nil); err != nil {
		return Result{}, err
	}
	if opts.Retention < 0 {
		return Result{}, invalid("the retention is negative")
	}
	p := production{
		turn:      turn{Runner: r, key: key, opts: opts.Options},
		entry:     entry{store: r.store, key: key, marker: true},
		retention: opts.Retention,
		reason:    Done,
		suffices:  func(seen *reading) bool { return seen.value != nil },
		job: func(ctx context.Context, a Attempt) ([]byte, error) {
			a.IdempotencyKey = IdempotencyKey(key)
			return job(ctx, a)
		},
	}
	result, err := p.obtain(ctx)
	if result.Ran && opts.Retention > 0 {
		r.sweepSoon()
	}
	return result, err
}
