package jobs

import (
	"context"
	"errors"
)

// Get returns the stored value of key, however old. If there is none, Value is nil.
func (r *Runner) Get(ctx context.Context, key string) (Result, error) {
	if err := r.checkStored(key, Options{}, true); err != nil {
		return Result{}, err
	}
	defer r.sequencer.wait(ctx)()
	seen, err := recordRef{store: r.store, key: key}.read(ctx)
	return seen.result(), err
}

// Set stores a value as if a job had returned it. It waits for no lock: a job that is
// running under the key fails with ErrSuperseded. The value has no retention.
func (r *Runner) Set(ctx context.Context, key string, value []byte) error {
	if err := r.checkStored(key, Options{}, true); err != nil {
		return err
	}
	if value == nil {
		value = []byte{}
	}
	ref := r.ref(ctx, key)
	defer r.sequencer.wait(ctx)()
	defer r.emit(Event{Type: hintSet, Key: key})
	_, err := ref.update(ctx, value, func(rec *record) error {
		rec.nextAttempt()
		rec.finish(outcome{value: value})
		return nil
	})
	return err
}

// Expire makes the value of key stale, and that of a job that is running too. The next
// Refresh runs, with the value as Previous, and a Poll polls at once. Once is not
// affected.
func (r *Runner) Expire(ctx context.Context, key string) error {
	if err := r.checkStored(key, Options{}, true); err != nil {
		return err
	}
	defer r.sequencer.wait(ctx)()
	defer r.emit(Event{Type: hintWaiting, Key: key})
	_, err := recordRef{store: r.store, key: key}.update(ctx, nil, func(rec *record) error {
		if rec.attempt == 0 {
			return errOutdated
		}
		rec.freshFrom, rec.polled = rec.attempt+1, 0
		return nil
	})
	if errors.Is(err, errOutdated) {
		return nil
	}
	return err
}
