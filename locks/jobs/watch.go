package jobs

import (
	"context"
	"time"
)

// How often Watch looks for a value that it heard no event for.
const (
	recheckWithBus    = 15 * time.Second
	recheckWithoutBus = time.Second
)

// Watch calls fn with the newest value of key, now if there is one, and then
// with each newer one. It never goes back to an older value, and skips those
// that were replaced before it looked. Forgetting the key calls nothing.
//
// A failed read is a Failed event, and is tried again. Watch returns when ctx ends,
// or with ErrNewerFormat or ErrStorageDenied.
func (r *Runner) Watch(ctx context.Context, key string, fn func(value []byte, at time.Time)) error {
	if err := r.checkStored(key, Options{}, fn != nil); err != nil {
		return err
	}
	completed, stop := r.broadcaster.listen(Completed, key)
	defer stop()
	recheck := recheckWithBus
	if r.broadcaster.bus == nil {
		recheck = recheckWithoutBus
	}

	// Values come from the store alone, one read after another: so they come in order.
	e := entry{store: r.store, key: key}
	var shown uint64
	var pause backoff
	// A frozen page cannot finish a read, which would hold up every other tab's
	// writes. So none begins while the page is suspended, or on its way there.
	for r.page.until(ctx, PageSuspended, false) {
		seen, err := e.readUnless(ctx, shown)
		wait := recheck
		switch {
		case err == nil:
			pause = backoff{}
		case ctx.Err() != nil || !mayPass(err):
			return err
		default:
			r.fail(key, err)
			wait = pause.next(recheck)
		}
		if seen.value != nil && seen.stamp != shown {
			shown = seen.stamp
			callListener(func() { fn(seen.value, timeOf(seen.stored)) })
		}
		r.awaitChange(ctx, completed, time.After(wait))
	}
	return context.Cause(ctx)
}

// awaitChange returns when there may be a new value. A suspended page misses events,
// so that counts too.
func (r *Runner) awaitChange(ctx context.Context, completed <-chan Event, due <-chan time.Time) {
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
func (e entry) readUnless(ctx context.Context, known uint64) (snapshot, error) {
	if known != 0 {
		if rec, err := e.peek(ctx); err != nil || rec.stamp == known {
			return snapshot{record: rec}, err
		}
	}
	return e.read(ctx)
}
