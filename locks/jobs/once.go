package jobs

import (
	"context"
	"time"
)

// OnceOptions adjust Once.
type OnceOptions struct {
	Options
	// Retention is how long the marker stays, or the record of a failed attempt, if this
	// call writes it. Zero keeps it until Forget. An expired record counts as missing.
	// Later jobs with a retention free its room: each tab's first, and then every 32nd or
	// one an hour, looks at the next 64 records.
	Retention time.Duration
	// TakeoverAfter, if set, has one waiter steal the lock from an attempt that has run
	// for that long. The waiter's job then runs, perhaps beside the stuck one. Only the
	// later is recorded, so allow for the slowest healthy run. Without this, a job that is
	// frozen or ignores its context keeps the lock, whatever RunTimeout is.
	TakeoverAfter time.Duration
}

// Once runs job unless an attempt under this key has succeeded, in any tab.
// Every caller gets the value of the one that did.
//
// A call that finds the marker takes no lock. After a failed attempt, the next waiter
// tries. If there is no room for the value, the job is marked done without it.
//
// The job's idempotency key is [IdempotencyKey] of key, so it is the same in every
// attempt, tab and device.
func (r *Runner) Once(ctx context.Context, key string, opts OnceOptions, job Job) (Result, error) {
	if err := r.checkStored(key, opts.Options, job != nil); err != nil {
		return Result{}, err
	}
	if opts.Retention < 0 || opts.TakeoverAfter < 0 {
		return Result{}, invalid("the retention or the takeover time is negative")
	}
	j := valueJob{
		Runner: r, key: key, opts: opts.Options,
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
