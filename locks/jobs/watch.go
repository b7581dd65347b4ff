package jobs

import (
	"context"
	"errors"
	"time"
)

// How often Watch looks for a value that it got no news of.
const (
	recheckWithBus    = 15 * time.Second
	recheckWithoutBus = time.Second
)

// Watch calls fn with the newest value of key, now if there is one, and then
// with each newer one. It never goes back to an older value, and skips those
// that were replaced before it looked. Forgetting the key calls nothing.
//
// It returns when ctx ends, if its first read fails, or with ErrNewerFormat.
// Other failed reads are tried again.
func (r *Runner) Watch(ctx context.Context, key string, fn func(value []byte, at time.Time)) error {
	if err := r.checkStored(key, Options{}, fn != nil); err != nil {
		return err
	}
	completed, stop := r.news.hints(Completed, key)
	defer stop()
	recheck := recheckWithBus
	if r.news.bus == nil {
		recheck = recheckWithoutBus
	}

	// Values come from the store alone, one read after another: so they come in order.
	e := entry{store: r.store, key: key}
	var shown uint64
	// A frozen page cannot finish a read, which would hold up every other tab's
	// writes. So none begins while the page is suspended, or on its way there.
	for first := true; r.page.until(ctx, PageSuspended, false); first = false {
		seen, err := e.readUnless(ctx, shown)
		if err != nil && (first || errors.Is(err, ErrNewerFormat)) {
			return err
		}
		if seen.value != nil && seen.stamp != shown {
			shown = seen.stamp
			callListener(func() { fn(seen.value, timeOf(seen.stored)) })
		}
		r.awaitNews(ctx, completed, time.After(recheck))
	}
	return context.Cause(ctx)
}

// awaitNews returns when there may be a new value. A suspended page misses news,
// so that counts too.
func (r *Runner) awaitNews(ctx context.Context, completed <-chan struct{}, due <-chan time.Time) {
	for state, changed := r.page.current(); state != PageSuspended; state, changed = r.page.current() {
		select {
		case <-changed:
			continue
		case <-completed:
		case <-due:
		case <-ctx.Done():
		}
		return
	}
}

// readUnless is read, but leaves out a value whose stamp the caller knows.
func (e entry) readUnless(ctx context.Context, known uint64) (reading, error) {
	if known != 0 {
		if rec, err := e.peek(ctx); err != nil || rec.stamp == known {
			return reading{record: rec}, err
		}
	}
	return e.read(ctx)
}
