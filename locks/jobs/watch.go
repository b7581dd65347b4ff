package jobs

import (
	"context"
	"time"
)

// How often a helper looks for a change that it heard nothing of.
const (
	recheckWithBus    = 15 * time.Second
	recheckWithoutBus = time.Second
)

// Watch calls fn with the newest value of key, now if there is one, and then
// with each newer one. It never goes back to an older value, and skips those
// that were replaced before it looked. When the value goes, fn gets nil.
//
// A failed read is a Failed event, and is tried again. Watch returns when ctx ends,
// or with ErrNewerFormat or ErrStorageDenied.
func (r *Runner) Watch(ctx context.Context, key string, fn func(value []byte, at time.Time)) error {
	if err := r.checkStored(key, Options{}, fn != nil); err != nil {
		return err
	}
	changed, stop := r.broadcaster.listen(topic{Completed, key}, topic{hintSet, key}, topic{kind: hintRemoved})
	defer stop()

	// Values come from the store alone, one read after another: so they come in order.
	e := entry{store: r.store, key: key}
	var shown uint64
	var pause backoff
	// A frozen page cannot finish a read, which would hold up every other tab's
	// writes. So none begins while the page is suspended, or on its way there.
	for r.page.until(ctx, PageSuspended, false) {
		seen, err := e.readUnless(ctx, shown)
		wait := r.recheck()
		switch {
		case err == nil:
			pause = backoff{}
		case ctx.Err() != nil || !mayPass(err):
			return err
		default:
			r.fail(key, err)
			wait = pause.next(wait)
		}
		if err == nil && seen.stamp != shown && (seen.value != nil || shown != 0) {
			if shown = seen.stamp; seen.value == nil {
				shown = 0
			}
			callListener(func() { fn(seen.value, seen.result().At) })
		}
		if seen.expires != 0 {
			wait = min(wait, -age(seen.expires))
		}
		r.awaitChange(ctx, changed, wait)
	}
	return context.Cause(ctx)
}

func (r *Runner) recheck() time.Duration {
	if r.broadcaster.bus == nil {
		return recheckWithoutBus
	}
	return recheckWithBus
}

// awaitChange returns when the store may have changed. A suspended page misses events,
// so that counts too.
func (r *Runner) awaitChange(ctx context.Context, heard <-chan Event, limit time.Duration) {
	due := time.NewTimer(limit)
	defer due.Stop()
	for state, changed := r.page.current(); state != PageSuspended; state, changed = r.page.current() {
		select {
		case <-changed:
			continue
		case <-heard:
		case <-due.C:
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
