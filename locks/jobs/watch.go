package jobs

import (
	"context"
	"time"
)

// How often a helper reads the store in case it has missed a hint.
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
//
// Watch reads every value from the Store. Events tell it when to look; failing that it
// looks every 15 seconds, or every second without a Bus. A page that is frozen or left
// does not look until it is back.
func (r *Runner) Watch(ctx context.Context, key string, fn func(value []byte, at time.Time)) error {
	if err := r.checkStored(key, Options{}, fn != nil); err != nil {
		return err
	}
	changed, stop := r.broadcaster.listen(topic{Completed, key}, topic{hintSet, key}, topic{kind: hintRemoved})
	defer stop()
	r.newRemovalCheck(ctx, key).awaitOwnRemovals(ctx)

	// Events only wake the loop. Values are read from the store, one at a time, so they are
	// in order.
	ref := recordRef{store: r.store, key: key}
	var shown uint64
	var pause backoff
	// A frozen page cannot finish a read, which would block every other tab's writes. So no
	// read begins while the page is suspended.
	for r.page.until(ctx, PageSuspended, false) {
		seen, err := ref.readIfChanged(ctx, shown)
		wait := r.recheck()
		switch {
		case err == nil:
			pause = backoff{}
		case ctx.Err() != nil || !isTransient(err):
			return err
		default:
			r.emitFailed(key, err)
			wait = pause.next(wait)
		}
		if err == nil && seen.storedBy != shown && (seen.value != nil || shown != 0) {
			if shown = seen.storedBy; seen.value == nil {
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

// awaitChange returns when the store may have changed. It also returns when the page is
// suspended, since a suspended page misses events.
func (r *Runner) awaitChange(ctx context.Context, events <-chan Event, limit time.Duration) {
	due := time.NewTimer(limit)
	defer due.Stop()
	for state, changed := r.page.current(); state != PageSuspended; state, changed = r.page.current() {
		select {
		case <-changed:
			continue
		case <-events:
		case <-due.C:
		case <-ctx.Done():
		}
		return
	}
}

// readIfChanged is like read, but skips the value if the record's storedBy equals known.
func (ref recordRef) readIfChanged(ctx context.Context, known uint64) (storedState, error) {
	if known != 0 {
		if rec, err := ref.peek(ctx); err != nil || rec.storedBy == known {
			return storedState{record: rec}, err
		}
	}
	return ref.read(ctx)
}
