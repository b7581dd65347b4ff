package jobs

import (
	"context"
	"errors"
	"strings"
	"sync"
)

// maxItems is how many items an outbox holds.
const maxItems = 100_000

// Enqueue adds an item to an outbox, and returns once it is on disk. Drain handles it,
// in this tab or another, now or after a restart. The name must not have U+0000 in it. Past
// 100,000 items, or 16 MiB in one, the error is locks.ErrLimit.
func (r *Runner) Enqueue(ctx context.Context, name string, item []byte) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	done := make(chan error, 1)
	r.StartEnqueue(ctx, name, item, func(err error) { done <- err })
	return <-done
}

// StartEnqueue is Enqueue without the wait. Items keep the order of the calls, and
// those of a burst share a transaction. The item must not change until done is
// called, which must not block.
func (r *Runner) StartEnqueue(ctx context.Context, name string, item []byte, done func(error)) {
	if err := errors.Join(r.checkOutbox(name, Options{}, true), checkSize(item)); err != nil {
		done(err)
		return
	}
	if item == nil {
		item = []byte{}
	}
	removals := r.newRemovalCheck(ctx, name)
	batcher := &r.itemBatcher
	batcher.mu.Lock()
	defer batcher.mu.Unlock()
	if batcher.open == nil || batcher.open.name != name || !r.sequencer.isLast(batcher.open.written) {
		b := &itemBatch{name: name}
		var before chan struct{}
		before, b.written = r.sequencer.add()
		batcher.open = b
		go r.writeBatch(b, before)
	}
	batcher.open.items = append(batcher.open.items, &newItem{value: item, removals: removals, done: done})
}

func (r *Runner) checkOutbox(name string, opts Options, haveHandler bool) error {
	if strings.Contains(name, itemSeparator) {
		return invalid("the name of an outbox has U+0000 in it")
	}
	return r.checkStored(name, opts, haveHandler)
}

// An itemBatcher collects the items that arrive while earlier ones are being written, so
// that they share the next transaction.
type itemBatcher struct {
	mu   sync.Mutex
	open *itemBatch
}

type itemBatch struct {
	name    string
	written chan struct{}
	items   []*newItem
}

type newItem struct {
	value    []byte
	removals *removalCheck
	done     func(error)
	refusal  error
}

func (r *Runner) writeBatch(b *itemBatch, before <-chan struct{}) {
	if before != nil {
		<-before
	}
	r.itemBatcher.mu.Lock()
	if r.itemBatcher.open == b {
		r.itemBatcher.open = nil
	}
	r.itemBatcher.mu.Unlock()

	defer close(b.written)
	err := transact(context.Background(), r.store, []string{queuePrefix + b.name, removalsKey}, func(old [][]byte) (writes []Write, _ error) {
		q, err := decodeQueue(old[0])
		if err != nil {
			return nil, err
		}
		for _, item := range b.items {
			if item.refusal = item.removals.check(old[1]); item.refusal == nil && q.next-q.first >= maxItems {
				item.refusal = overLimit("an outbox", maxItems, "items")
			}
			if item.refusal == nil {
				writes = append(writes, q.push(b.name, item.value))
			}
		}
		// The hint is sent before the commit, in case this tab dies or freezes during it. The
		// leader cannot read too early, because its transaction waits for this one.
		r.emit(Event{Type: hintEnqueued, Key: b.name})
		return append(writes, q.write(b.name)), nil
	})
	for _, item := range b.items {
		if item.refusal == nil {
			item.refusal = err
		}
		item.done(item.refusal)
	}
}
