package jobs

import (
	"context"
	"time"
)

// RefreshOptions adjust Refresh.
type RefreshOptions struct {
	Options
	// MaxAge is how long a value stays fresh. With zero, every call runs, unless Fresh is set.
	MaxAge time.Duration
	// Fresh, if set, must also agree that a value is fresh. It is asked again inside the
	// lock, so tabs that all refuse one value cause one run, which gets it as Previous.
	Fresh func(value []byte, at time.Time) bool
	// Retention is as in OnceOptions.
	Retention time.Duration
	// IfAvailable returns the old value, marked Stale, rather than wait.
	IfAvailable bool
	// TakeoverAfter is as in OnceOptions. It cannot be used with IfAvailable.
	TakeoverAfter time.Duration
	// Valid, if set, is asked about a stored value. One that it refuses is a miss.
	Valid func([]byte) bool
}

// Refresh returns the stored value if it is fresh, and otherwise runs job for a
// new one. A tab that waited for another's refresh gets that, if it is still fresh.
// If a Poll leads the key, it polls at once in place of job.
//
// The job's idempotency key is the same in every attempt until a value is stored. It is
// random, and outlasts a reload.
//
// A call that finds a fresh value takes no lock. A failed refresh keeps the old value.
// A corrupt value is a miss, and one that is dated more than a second ahead, because
// the clock was set back, is old.
func (r *Runner) Refresh(ctx context.Context, key string, opts RefreshOptions, job Job) (Result, error) {
	if err := r.checkStored(key, opts.Options, job != nil); err != nil {
		return Result{}, err
	}
	switch {
	case opts.MaxAge < 0 || opts.Retention < 0 || opts.TakeoverAfter < 0:
		return Result{}, invalid("the maximum age, the retention or the takeover time is negative")
	case opts.IfAvailable && opts.TakeoverAfter != 0:
		return Result{}, invalid("only a call that waits can take over, and one with ifAvailable does not")
	}
	j := valueJob{
		Runner: r, key: key, opts: opts.Options,
		takeoverAfter: opts.TakeoverAfter,
		ref:           r.ref(ctx, key),
		retention:     opts.Retention,
		reread:        opts.Fresh != nil,
		ifAvailable:   opts.IfAvailable,
		valid:         opts.Valid,
		reason:        Fresh,
		usable:        opts.fresh,
		job:           job,
	}
	return j.get(ctx)
}

func (o *RefreshOptions) fresh(seen *storedState) bool {
	young := remaining(seen.stored, o.MaxAge) > 0 || o.MaxAge == 0 && o.Fresh != nil
	return young && seen.freshFrom == 0 && (o.Fresh == nil || o.Fresh(seen.value, timeOf(seen.stored)))
}

// clockSlack is how far two tabs' clocks may differ: each process keeps its own
// estimate of the wall's, and browsers blur it on purpose.
const clockSlack = time.Second

// remaining returns what is left of a period, or zero if it never started. A start that is
// well in the future also gives zero: the clock was set back, and that must not delay a
// job.
func remaining(start unixMilli, period time.Duration) time.Duration {
	if passed := age(start); start != 0 && passed >= -clockSlack {
		return period - max(passed, 0)
	}
	return 0
}
