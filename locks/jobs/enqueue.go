package jobs

import (
	"context"
	"errors"
	"strings"
	"sync"
)

// MaxItems is how many items an outbox holds. Enqueue refuses more with locks.ErrLimit.
const MaxItems = 100_000

// Enqueue adds an item to an outbox, and returns once it is on disk. Drain handles
// it, in this tab or another, now or after a restart.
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
	t := &r.intake
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.open == nil || t.open.name != name || !r.turns.isLast(t.open.turn) {
		b := &itemBatch{name: name}
		var before chan struct{}
		before, b.turn = r.turns.take()
		t.open = b
		go r.writeBatch(b, before)
	}
	t.open.items = append(t.open.items, &newItem{value: item, fence: newFence(ctx, name), done: done})
}

func (r *Runner) checkOutbox(name string, opts Options, haveHandler bool) error {
	if strings.Contains(name, itemSeparator) {
		return invalid("the name of an outbox has U+0000 in it")
	}
	return r.checkStored(name, opts, haveHandler)
}

// An intake gathers the items that arrive while earlier ones are being written.
type intake struct {
	mu   sync.Mutex
	open *itemBatch
}

type itemBatch struct {
	name  string
	turn  chan struct{}
	items []*newItem
}

type newItem struct {
	value   []byte
	fence   *fence
	done    func(error)
	refusal error
}

func (r *Runner) writeBatch(b *itemBatch, before <-chan struct{}) {
	if before != nil {
		<-before
	}
	r.intake.mu.Lock()
	if r.intake.open == b {
		r.intake.open = nil
	}
	r.intake.mu.Unlock()

	defer close(b.turn)
	err := transact(context.Background(), r.store, []string{queuePrefix + b.name, removalsKey}, func(old [][]byte) (writes []Write, _ error) {
		q, err := decodeQueue(old[0])
		if err != nil {
			return nil, err
		}
		for _, item := range b.items {
			if item.refusal = item.fence.check(old[1]); item.refusal == nil && q.next-q.first >= MaxItems {
				item.refusal = overLimit("an outbox", MaxItems, "items")
			}
			if item.refusal == nil {
				writes = append(writes, Write{Key: itemKey(b.name, q.next), Value: item.value})
				q.next++
			}
		}
		// Sent now, the hint is not lost if this tab dies or freezes as it commits.
		// The leader's transaction still comes after this one.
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
