package jobs

import (
	"context"
	"errors"
	"time"
)

// An entry is one job's place in the Store.
type entry struct {
	store Store
	key   string
	// marker makes corruption an error. For a cache it is a miss.
	marker bool
	// fence, if set, is checked along with each read and update.
	fence *fence
	// committing has an expired record count: its job outlasted the retention.
	committing bool
}

// entry returns the entry of key for a call that begins now, and may store.
func (r *Runner) entry(ctx context.Context, key string) entry {
	return entry{store: r.store, key: key, fence: newFence(ctx, key)}
}

// A snapshot is an entry as of one moment.
type snapshot struct {
	record
	value []byte // nil if there is none
}

func (seen *snapshot) result() Result {
	if seen.value == nil {
		return Result{}
	}
	return Result{Value: seen.value, At: timeOf(seen.stored)}
}

// errOutdated means that a decision was made on a snapshot that no longer holds.
var errOutdated = errors.New("the record has changed")

// keys returns what to read for decode: the record, others, and the removals if they matter.
func (e entry) keys(others ...string) []string {
	keys := append([]string{recordPrefix + e.key}, others...)
	if e.fence != nil {
		keys = append(keys, removalsKey)
	}
	return keys
}

func (e entry) decode(found [][]byte) (record, error) {
	if e.fence != nil {
		if err := e.fence.check(found[len(found)-1]); err != nil {
			return record{}, err
		}
	}
	rec, err := decodeRecord(found[0])
	if rec.expired() && !e.committing || !e.marker && errors.Is(err, ErrCorrupt) {
		return record{}, nil
	}
	return rec, err
}

func storageError(ctx context.Context, err error) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return wrap(ErrStorage, err)
}

// peek reads the record without the value.
func (e entry) peek(ctx context.Context) (record, error) {
	found, err := e.store.Get(ctx, e.keys()...)
	if err != nil {
		return record{}, storageError(ctx, err)
	}
	return e.decode(found)
}

func (e entry) read(ctx context.Context) (snapshot, error) {
	found, err := e.store.Get(ctx, e.keys(valuePrefix+e.key)...)
	if err != nil {
		return snapshot{}, storageError(ctx, err)
	}
	rec, err := e.decode(found)
	switch value := found[1]; {
	case err != nil || rec.stamp == 0:
	case value != nil && uint64(len(value)) == rec.size:
		return snapshot{rec, value}, nil
	case e.marker:
		err = ErrCorrupt
	}
	return snapshot{record: rec}, err
}

// transact is Store.Update, with the store's own failures marked as such.
func transact(ctx context.Context, store Store, keys []string, change func([][]byte) ([]Write, error)) error {
	var refusal error
	err := store.Update(ctx, keys, func(old [][]byte) (writes []Write, _ error) {
		writes, refusal = change(old)
		return writes, refusal
	})
	if err != nil && refusal == nil {
		return storageError(ctx, err)
	}
	return refusal
}

// update has change edit the record, and stores it along with value, if any.
func (e entry) update(ctx context.Context, value []byte, change func(*record) error) (rec record, err error) {
	err = transact(ctx, e.store, e.keys(), func(old [][]byte) (_ []Write, err error) {
		if rec, err = e.decode(old); err != nil {
			return nil, err
		}
		expired := old[0] != nil && rec == record{}
		if err := change(&rec); err != nil {
			return nil, err
		}
		writes := []Write{{Key: recordPrefix + e.key, Value: rec.encode()}}
		if value != nil || expired {
			writes = append(writes, Write{Key: valuePrefix + e.key, Value: value})
		}
		return writes, nil
	})
	if err != nil {
		return record{}, err
	}
	return rec, nil
}

// claim begins an attempt and fences off all earlier ones. It fails with
// errOutdated if a job has finished since seen was read.
func (e entry) claim(ctx context.Context, seen record, newHolder bool, retention time.Duration) (record, error) {
	return e.update(ctx, nil, func(rec *record) error {
		if rec.stamp != seen.stamp || rec.polled != seen.polled {
			return errOutdated
		}
		rec.nextAttempt()
		if newHolder {
			rec.began = now()
		}
		if rec.stamp == 0 { // in case the attempt fails
			rec.retain(retention)
		}
		return nil
	})
}

// commitPatience is how long a commit is tried again while the store fails.
const commitPatience = 10 * time.Second

// commit ends an attempt, unless it was superseded. The work is done by now, so it
// is recorded even if ctx has ended or the lock is lost: the claim alone decides.
func (e entry) commit(ctx context.Context, claimed record, out outcome) (record, error) {
	e.fence, e.committing = nil, true
	var pause backoff
	for start := time.Now(); ; time.Sleep(pause.next(time.Second)) {
		rec, err := e.tryCommit(context.WithoutCancel(ctx), claimed, out)
		if err == nil {
			return rec, nil
		}
		if !mayPass(err) || errors.Is(err, ErrStorageFull) || time.Since(start) >= commitPatience {
			return record{}, wrap(ErrUnsaved, err)
		}
	}
}

// tryCommit can be repeated after a write whose outcome is unknown.
func (e entry) tryCommit(ctx context.Context, claimed record, out outcome) (record, error) {
	return e.update(ctx, out.value, func(rec *record) error {
		if rec.attempt != claimed.attempt || rec.claim != claimed.claim {
			return ErrSuperseded
		}
		rec.finish(out)
		return nil
	})
}
