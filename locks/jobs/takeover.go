package jobs

import (
	"context"
	"errors"
	"time"

	"github.com/tabonce/tabonce/locks"
)

// errTakeover ends a wait, so that the waiter can ask again with Steal.
var errTakeover = errors.New("the holder is stuck")

// takeover returns the monitor for a TakeoverAfter, or none if that is zero.
func (ref recordRef) takeover(after time.Duration) []monitor {
	if after == 0 {
		return nil
	}
	return []monitor{{after, func(ctx context.Context) error { return ref.awaitStall(ctx, after) }}}
}

// awaitStall returns errTakeover once the record has shown no progress for limit.
// Only one of the waiters sees that, since its update restarts the others' wait.
func (ref recordRef) awaitStall(ctx context.Context, limit time.Duration) error {
	for {
		wait := limit
		_, err := ref.update(ctx, nil, func(rec *record) error {
			if left := max(remaining(rec.stored, limit), remaining(rec.polled, limit), remaining(rec.began, limit)); left > 0 {
				wait = left
				return errOutdated
			}
			rec.began = now()
			return nil
		})
		if err == nil {
			return errTakeover
		}
		if !sleep(ctx, wait) {
			return nil
		}
	}
}

// stealFailed reports whether a steal failed because the back end was unavailable. Unlike
// an ordinary request, a steal does not wait for it, so the waiter queues again.
func stealFailed(steal bool, err error) bool { return steal && errors.Is(err, locks.ErrUnavailable) }
