package jobs

import (
	"context"
	"errors"
	"time"
)

// claim begins an attempt, after which no earlier attempt can commit. It fails with
// errOutdated if a job has finished since seen was read.
func (ref recordRef) claim(ctx context.Context, seen record, newHolder bool, retention time.Duration) (record, error) {
	return ref.update(ctx, nil, func(rec *record) error {
		if rec.storedBy != seen.storedBy || rec.polled != seen.polled {
			return errOutdated
		}
		rec.nextAttempt()
		if newHolder {
			rec.began = now()
		}
		if rec.storedBy == 0 { // in case the attempt fails
			rec.retain(retention)
		}
		return nil
	})
}

// commitTimeout is how long a commit is tried again while the store fails.
const commitTimeout = 10 * time.Second

// commit stores the outcome of an attempt, unless a later one has claimed the record. The
// work is already done, so it does so even if ctx has ended or the lock is lost.
func (ref recordRef) commit(ctx context.Context, claimed record, out outcome) (record, error) {
	ref.removals, ref.committing = nil, true
	var pause backoff
	for start := time.Now(); ; time.Sleep(pause.next(time.Second)) {
		rec, err := ref.tryCommit(context.WithoutCancel(ctx), claimed, out)
		if err == nil {
			return rec, nil
		}
		if !isTransient(err) || errors.Is(err, ErrStorageFull) || time.Since(start) >= commitTimeout {
			return record{}, wrap(ErrUnsaved, err)
		}
	}
}

// tryCommit is idempotent, so it is safe to repeat after a write that may have succeeded.
func (ref recordRef) tryCommit(ctx context.Context, claimed record, out outcome) (record, error) {
	return ref.update(ctx, out.value, func(rec *record) error {
		if rec.attempt != claimed.attempt || rec.claim != claimed.claim {
			return ErrSuperseded
		}
		rec.finish(out)
		return nil
	})
}
