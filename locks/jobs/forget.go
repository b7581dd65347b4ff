package jobs

import (
	"context"
	"slices"
	"strings"
	"time"
)

const sweepEvery = time.Hour

// Forget removes the marker, value and schedule of key. It waits for no lock: a
// job that is running under the key fails with ErrSuperseded.
//
// The idempotency key stays the same, so a server that remembers it replays its
// answer. To have an effect again, use another key.
func (r *Runner) Forget(ctx context.Context, key string) error {
	if err := r.checkStored(key, Options{}, true); err != nil {
		return err
	}
	return entry{store: r.store, key: key}.remove(ctx, func(*record) bool { return true })
}

// sweepSoon frees the room of expired markers, whose keys may never come up
// again. They count as missing already, so a failure can wait for the next sweep.
func (r *Runner) sweepSoon() {
	last := r.swept.Load()
	if remaining(moment(last), sweepEvery) <= 0 && r.swept.CompareAndSwap(last, int64(now())) {
		go func() { _ = r.sweep(context.Background()) }()
	}
}

func (r *Runner) sweep(ctx context.Context) error {
	keys, err := r.store.Keys(ctx)
	if err != nil {
		return err
	}
	keys = slices.DeleteFunc(keys, func(key string) bool { return !strings.HasPrefix(key, recordPrefix) })
	records, err := r.store.Get(ctx, keys...)
	if err != nil {
		return err
	}
	for i, data := range records {
		if rec, _ := decodeRecord(data); rec.expired() {
			e := entry{store: r.store, key: strings.TrimPrefix(keys[i], recordPrefix)}
			if err := e.remove(ctx, (*record).expired); err != nil {
				return err
			}
		}
	}
	return nil
}
