package jobs

import (
	"context"
	"errors"
	"strings"
	"unicode/utf8"
)

// Forget is Clear for one key, except that a Poll or Drain goes on. It also deletes
// the undeliverable items of an outbox of that name.
//
// Once's idempotency key is the same afterwards, as it is after Clear, the end of a
// retention or a loss of site data: other devices cannot know of these, and must go on
// sending the same key. So the job runs again, and a server that remembers the key
// replays its answer. To have the effect a second time, add a revision to the job's
// key.
func (r *Runner) Forget(ctx context.Context, key string) error {
	if err := r.checkStored(key, Options{}, true); err != nil {
		return err
	}
	return r.remove(ctx, key, false)
}

// Clear removes all that is stored under the keys that start with prefix. It waits
// for no lock, yet no call on such a key that began before it can store afterwards,
// in any tab: each ends with ErrSuperseded. Watch reports that the value is gone.
// What this tab calls after Clear, even before it has returned, comes after it.
//
// That covers Once, Refresh, Poll, Set, Enqueue and Drain, in frozen tabs too. A
// running job's context ends, and an outbox loses its items. Lead, IfFree and Serve
// store nothing, and are left alone. There are these limits:
//
//   - A tab that is frozen in a job keeps that job's lock, so a later call may need
//     TakeoverAfter.
//   - The last 256 calls of Clear, and of Forget, are remembered. A call that misses
//     more, as in a frozen tab or behind its own tab's unfinished ones, ends whatever its key.
//   - Until a call has first read the store, only the clock tells whether it began
//     before, to the millisecond. See [WithStart].
//   - In a page of release 0.1.0, only running jobs are stopped.
func (r *Runner) Clear(ctx context.Context, prefix string) error {
	if err := r.checkStore(); err != nil {
		return err
	}
	if !utf8.ValidString(prefix) {
		return invalid("the prefix is not valid Unicode")
	}
	return r.remove(ctx, prefix, true)
}

func (r *Runner) remove(ctx context.Context, key string, prefix bool) error {
	before, mine := r.sequencer.add()
	own := &ownRemoval{target: targetOf(key, 0), began: startOf(ctx), done: mine}
	if !prefix {
		own.target.forget = 1
	}
	r.ownRemovals.add(own)
	defer awaitEarlier(ctx, before, mine)()
	defer r.emit(Event{Type: hintRemoved})

	var number uint64
	err := transact(ctx, r.store, []string{removalsKey, recordPrefix + key}, func(old [][]byte) (_ []Write, err error) {
		if _, err := decodeRecord(old[1]); !prefix && errors.Is(err, ErrNewerFormat) {
			return nil, err
		}
		r.emit(Event{Type: hintRemoved}) // in case this tab dies as it commits
		var removals []byte
		removals, number, err = withRemoval(old[0], own)
		return append(deletions(key, prefix), Write{Key: removalsKey, Value: removals}), err
	})
	if err == nil {
		own.number.Store(number)
	}
	return err
}

func deletions(key string, prefix bool) []Write {
	writes := []Write{
		{Key: recordPrefix + key, Prefix: prefix},
		{Key: valuePrefix + key, Prefix: prefix},
		{Key: sweepKey}, // the sweep's position may be one of the removed keys
	}
	switch {
	case strings.Contains(key, itemSeparator): // no outbox has such a name
	case prefix:
		writes = append(writes, Write{Key: queuePrefix + key, Prefix: true}, Write{Key: itemPrefix + key, Prefix: true})
	default:
		for _, name := range [...]string{key, key + undeliverableSuffix} {
			writes = append(writes, Write{Key: queuePrefix + name}, Write{Key: itemPrefix + name + itemSeparator, Prefix: true})
		}
	}
	return writes
}
