package jobs

import (
	"context"
	"errors"
	"math/rand/v2"
	"time"
)

// An entry is one job's place in the Store.
type entry struct {
	store Store
	key   string
	// marker makes corruption an error. For a cache it is a miss.
	marker bool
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

func (e entry) decode(data []byte) (record, error) {
	rec, err := decodeRecord(data)
	if rec.expired() || !e.marker && errors.Is(err, ErrCorrupt) {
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
	found, err := e.store.Get(ctx, recordPrefix+e.key)
	if err != nil {
		return record{}, storageError(ctx, err)
	}
	return e.decode(found[0])
}

func (e entry) read(ctx context.Context) (snapshot, error) {
	found, err := e.store.Get(ctx, recordPrefix+e.key, valuePrefix+e.key)
	if err != nil {
		return snapshot{}, storageError(ctx, err)
	}
	rec, err := e.decode(found[0])
	switch value := found[1]; {
	case err != nil || rec.stamp == 0:
	case value != nil && uint64(len(value)) == rec.size:
		return snapshot{rec, value}, nil
	case e.marker:
		err = ErrCorrupt
	}
	return snapshot{record: rec}, err
}

// update has change edit the record, and stores it along with value, if any.
func (e entry) update(ctx context.Context, value []byte, change func(*record) error) (record, error) {
	var rec record
	var refusal error
	err := e.store.Update(ctx, recordPrefix+e.key, func(old []byte) ([]Write, error) {
		if rec, refusal = e.decode(old); refusal == nil {
			refusal = change(&rec)
		}
		if refusal != nil {
			return nil, refusal
		}
		writes := []Write{{recordPrefix + e.key, rec.encode()}}
		if value != nil {
			writes = append(writes, Write{valuePrefix + e.key, value})
		}
		return writes, nil
	})
	if err != nil && refusal == nil {
		return record{}, storageError(ctx, err)
	}
	return rec, refusal
}

// claim begins an attempt and fences off all earlier ones. It fails with
// errOutdated if a job has finished since seen was read.
func (e entry) claim(ctx context.Context, seen record, newHolder bool) (record, error) {
	return e.update(ctx, nil, func(rec *record) error {
		if rec.stamp != seen.stamp || rec.polled != seen.polled {
			return errOutdated
		}
		rec.attempt++
		rec.claim = rand.Uint64() | 1
		if newHolder {
			rec.began = now()
		}
		return nil
	})
}

// An outcome is what an attempt leaves behind.
type outcome struct {
	value     []byte // nil leaves the stored one
	retention time.Duration
	poll      bool
}

// commitPatience is how long a commit is tried again while the store fails.
const commitPatience = 10 * time.Second

// commit ends an attempt, unless it was superseded. The work is done by now, so it
// is recorded even if ctx has ended or the lock is lost: the claim alone decides.
func (e entry) commit(ctx context.Context, claimed record, out outcome) (record, error) {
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
		if out.value != nil {
			rec.stamp, rec.size, rec.stored = rec.claim, uint64(len(out.value)), now()
		}
		if out.retention > 0 {
			rec.expires = rec.stored + moment(out.retention.Milliseconds())
		}
		if out.poll {
			rec.polled = now()
		}
		return nil
	})
}

// remove deletes the entry if unwanted agrees. A corrupt record counts as zero.
func (e entry) remove(ctx context.Context, unwanted func(*record) bool) error {
	err := e.store.Update(ctx, recordPrefix+e.key, func(old []byte) ([]Write, error) {
		rec, err := decodeRecord(old)
		if errors.Is(err, ErrNewerFormat) {
			return nil, err
		}
		if !unwanted(&rec) {
			return nil, nil
		}
		return []Write{{Key: recordPrefix + e.key}, {Key: valuePrefix + e.key}}, nil
	})
	if err == nil || errors.Is(err, ErrNewerFormat) {
		return err
	}
	return storageError(ctx, err)
}
