package jobs

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"
)

var errRemoved = wrap(ErrSuperseded, errors.New("its key was cleared or forgotten"))

// A removalCheck keeps one operation from storing once its key has been removed.
type removalCheck struct {
	key   string
	began unixMilli
	// earlier are the removals that this tab called before the operation.
	earlier []*ownRemoval
	// ignoresForget is set for Poll and Drain, which only Clear ends.
	ignoresForget bool

	mu      sync.Mutex
	checked uint64 // the number of the newest removal already checked; zero before the first check
}

type startKey struct{}

// WithStart makes operations that use ctx count as begun at start, so that a Clear or
// Forget since then supersedes them. It is for a caller that had to delay them.
func WithStart(ctx context.Context, start time.Time) context.Context {
	return context.WithValue(ctx, startKey{}, unixMilli(start.UnixMilli()))
}

func startOf(ctx context.Context) unixMilli {
	if began, ok := ctx.Value(startKey{}).(unixMilli); ok {
		return began
	}
	return now()
}

func (r *Runner) newRemovalCheck(ctx context.Context, key string) *removalCheck {
	return &removalCheck{key: key, began: startOf(ctx), earlier: r.ownRemovals.all()}
}

// awaitOwnRemovals waits for this tab's earlier Clears and Forgets to be stored. Call it
// before the first check, unless the operation went through the sequencer, which waits too.
func (c *removalCheck) awaitOwnRemovals(ctx context.Context) {
	if len(c.earlier) > 0 {
		select {
		case <-c.earlier[len(c.earlier)-1].done:
		case <-ctx.Done():
		}
	}
}

// calledEarlier reports whether this tab called r before the operation began.
func (c *removalCheck) calledEarlier(r removal) bool {
	return slices.ContainsFunc(c.earlier, func(own *ownRemoval) bool {
		return own.number.Load() == r.number && own.target == r.target && own.began <= c.began
	})
}

// check fails if a removal since the operation began covers its key. The first check has
// only the clock to tell which removals are newer. Later checks compare numbers.
func (c *removalCheck) check(removals []byte) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	newest, removed := max(c.checked, 1), false
	err := eachRemoval(removals, func(r removal) bool {
		newest = max(newest, r.number)
		since := r.number > c.checked
		if c.checked == 0 {
			since = c.began < r.at && r.at <= now()
		}
		removed = since && (r.forget == 0 || !c.ignoresForget) && r.covers(c.key) && !c.calledEarlier(r)
		return !removed && (since || r.at > now())
	})
	if removed {
		return errRemoved
	}
	if err == nil {
		c.checked = newest
	}
	return err
}

// cancelOnRemoval returns a context that ends soon after the key is removed, so that a
// wait or a job whose result cannot be stored is stopped. It subscribes only after a
// delay, which keeps a short operation cheap.
func (r *Runner) cancelOnRemoval(ctx context.Context, c *removalCheck) (_ context.Context, stop func()) {
	ctx, cancel := context.WithCancelCause(ctx)
	timer := time.AfterFunc(askLeaderAfter, func() {
		removed, unsubscribe := r.broadcaster.listen(topic{kind: hintRemoved})
		defer unsubscribe()
		for r.page.until(ctx, PageSuspended, false) {
			if found, err := r.store.Get(ctx, removalsKey); err == nil && errors.Is(c.check(found[0]), errRemoved) {
				cancel(errRemoved)
			}
			r.awaitChange(ctx, removed, r.recheck())
		}
	})
	return ctx, func() {
		timer.Stop()
		cancel(nil)
	}
}
