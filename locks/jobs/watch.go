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
	for first := true; ; first = false {
		_, pageChanged := r.page.current() // a suspended page misses news
		seen, err := e.readUnless(ctx, shown)
		if err != nil && (first || errors.Is(err, ErrNewerFormat)) {
			return err
		}
		if seen.value != nil && seen.stamp != shown {
			shown = seen.stamp
			callListener(func() { fn(seen.value, timeOf(seen.stored)) })
		}
		select {
		case <-completed:
		case <-pageChanged:
		case <-time.After(recheck):
		case <-ctx.Done():
			return context.Cause(ctx)
		}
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
