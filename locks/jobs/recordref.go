package jobs

import (
	"context"
	"errors"
)

// A recordRef reads and writes the record and the value of one key.
type recordRef struct {
	store Store
	key   string
	// marker is set for Once, for which a corrupt record is an error. Other helpers treat it
	// as missing.
	marker bool
	// removals, if set, makes each read and update fail once the key has been removed.
	removals *removalCheck
	// committing keeps an expired record valid, so that a job that ran for longer than its
	// retention can still store its value.
	committing bool
}

// ref returns the recordRef for an operation that begins now, and that a later Clear or
// Forget must stop.
func (r *Runner) ref(ctx context.Context, key string) recordRef {
	return recordRef{store: r.store, key: key, removals: r.newRemovalCheck(ctx, key)}
}

// A storedState is a record and its value, read in one transaction.
type storedState struct {
	record
	value []byte // nil if there is none
}

func (seen *storedState) result() Result {
	if seen.value == nil {
		return Result{}
	}
	return Result{Value: seen.value, At: timeOf(seen.stored)}
}

// errOutdated means that the record has changed since the caller read it.
var errOutdated = errors.New("the record has changed")

// keys returns the keys that decode expects: the record first, and the removals last.
func (ref recordRef) keys(others ...string) []string {
	keys := append([]string{recordPrefix + ref.key}, others...)
	if ref.removals != nil {
		keys = append(keys, removalsKey)
	}
	return keys
}

func (ref recordRef) decode(found [][]byte) (record, error) {
	if ref.removals != nil {
		if err := ref.removals.check(found[len(found)-1]); err != nil {
			return record{}, err
		}
	}
	rec, err := decodeRecord(found[0])
	if rec.expired() && !ref.committing || !ref.marker && errors.Is(err, ErrCorrupt) {
		return record{}, nil
	}
	return rec, err
}

// peek reads the record without the value.
func (ref recordRef) peek(ctx context.Context) (record, error) {
	found, err := ref.store.Get(ctx, ref.keys()...)
	if err != nil {
		return record{}, storageError(ctx, err)
	}
	return ref.decode(found)
}

func (ref recordRef) read(ctx context.Context) (storedState, error) {
	found, err := ref.store.Get(ctx, ref.keys(valuePrefix+ref.key)...)
	if err != nil {
		return storedState{}, storageError(ctx, err)
	}
	rec, err := ref.decode(found)
	switch value := found[1]; {
	case err != nil || rec.storedBy == 0:
	case value != nil && uint64(len(value)) == rec.size:
		return storedState{rec, value}, nil
	case ref.marker:
		err = ErrCorrupt
	}
	return storedState{record: rec}, err
}

// update has change edit the record, and stores it along with value, if any.
func (ref recordRef) update(ctx context.Context, value []byte, change func(*record) error) (rec record, err error) {
	err = transact(ctx, ref.store, ref.keys(), func(old [][]byte) (_ []Write, err error) {
		if rec, err = ref.decode(old); err != nil {
			return nil, err
		}
		expired := old[0] != nil && rec == record{}
		if err := change(&rec); err != nil {
			return nil, err
		}
		writes := []Write{{Key: recordPrefix + ref.key, Value: rec.encode()}}
		if value != nil || expired {
			writes = append(writes, Write{Key: valuePrefix + ref.key, Value: value})
		}
		return writes, nil
	})
	if err != nil {
		return record{}, err
	}
	return rec, nil
}
