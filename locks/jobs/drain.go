package jobs

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/tabonce/tabonce/locks"
)

// An ItemHandler delivers one item of an outbox. Returning nil removes the item, so
// that is also how to give one up. To set it aside instead, return ErrUndeliverable.
type ItemHandler func(ctx context.Context, item []byte, a Attempt) error

// Drain has one tab at a time handle the items of an outbox, in the order of
// enqueueing, until each has succeeded. A failure is an event, and the same item is
// tried again after a growing pause, or as soon as the browser comes online.
//
// A tab can die between an item's delivery and its removal. Attempt.IdempotencyKey
// is unique to the item and the same in each attempt, so that a server can tell.
//
// RunTimeout applies to each attempt. Drain returns as Poll does, and with ErrCorrupt,
// which Forget ends. Call Drain in every tab. Attempt.Number counts an item's tries in
// all of them. A success is no event.
func (r *Runner) Drain(ctx context.Context, name string, opts Options, handle ItemHandler) error {
	if err := r.checkOutbox(name, opts, handle != nil); err != nil {
		return err
	}
	removals := r.newRemovalCheck(ctx, name)
	removals.ignoresForget = true
	removals.awaitOwnRemovals(ctx)
	// A follower never reads the store. This read tells it at once if the store is unusable.
	if _, err := (recordRef{store: r.store, key: name, removals: removals}).peek(ctx); err != nil && !isTransient(err) {
		return err
	}
	ctx, stop := r.cancelOnRemoval(ctx, removals)
	defer stop()
	e := election{Runner: r, name: name, opts: opts}
	e.lead = func(ctx context.Context, q *request, _ locks.Lock) error {
		return (&drainTerm{request: q, removals: removals, handle: handle}).run(ctx)
	}
	return e.run(ctx)
}

// ReportOnline has Drain retry at once, and does not block. jobstate.NewRunner
// calls it when the browser comes online.
func (r *Runner) ReportOnline() { r.broadcaster.deliver(Event{Type: hintOnline}) }

// A drainTerm is one term as an outbox's leader.
type drainTerm struct {
	*request
	removals *removalCheck
	handle   ItemHandler

	queue   queue // as the last step left it; zero if it was empty or had been replaced
	empty   bool
	item    []byte // the first item, if this term has claimed an attempt at it
	handled bool   // item has been handled, but not yet removed
	// setAside is set if item was undeliverable, and so moves to another outbox when it is removed.
	setAside bool
}

func (d *drainTerm) run(ctx context.Context) error {
	defer d.refuseWaiters(d.key)()
	enqueued, stopEnqueued := d.broadcaster.listen(topic{hintEnqueued, d.key})
	defer stopEnqueued()
	online, stopOnline := d.broadcaster.listen(topic{kind: hintOnline})
	defer stopOnline()

	writeCtx, stop := d.page.finalWriteContext(ctx)
	defer stop(nil)

	var pause backoff
	for ctx.Err() == nil || d.handled {
		discard(enqueued)
		_, err := detachOnCancel(writeCtx, func() (record, error) { return record{}, d.step(ctx) })
		switch {
		case ctx.Err() != nil:
			return context.Cause(ctx)
		case isTransient(err):
			d.emitFailed(d.key, err)
		case err != nil:
			return err
		case d.item == nil:
			if pause = (backoff{}); d.empty {
				d.awaitChange(ctx, enqueued, d.recheck())
			}
			continue
		default:
			discard(online)
			if d.handled = d.attempt(ctx); d.handled {
				pause = backoff{}
				continue
			}
		}
		select {
		case <-time.After(pause.next(longestRetry)):
		case <-online:
			pause = backoff{}
		case <-ctx.Done():
		}
	}
	return context.Cause(ctx)
}

// attempt calls the handler. It emits an event only for a failure, because Started and
// Completed for each item would cost as much as its transaction.
func (d *drainTerm) attempt(ctx context.Context) (handled bool) {
	a := Attempt{Number: d.queue.attempt, IdempotencyKey: d.queue.idempotencyKey()}
	// The handler may change its copy, and the item may yet be set aside.
	err := d.invoke(ctx, func(ctx context.Context) error { return d.handle(ctx, bytes.Clone(d.item), a) })
	d.jobErr = nil // the handler's error is only an event; Drain does not return it
	d.setAside = errors.Is(err, ErrUndeliverable) && !strings.HasSuffix(d.key, undeliverableSuffix)
	if d.setAside {
		d.report(ctx, a.Number, fmt.Errorf(`%w; it moves to the outbox "%s"`, err, d.key+undeliverableSuffix))
	} else if err != nil && ctx.Err() == nil {
		d.report(ctx, a.Number, err)
	}
	return err == nil || d.setAside
}

// step removes the item that was handled, and claims an attempt at the next, in one
// transaction. A transaction names its keys in advance, so step guesses the number of the
// next item. After a wrong guess it claims nothing, and only updates d.queue.
func (d *drainTerm) step(term context.Context) error {
	ctx, expected := term, d.queue.first
	if d.handled {
		ctx = context.WithoutCancel(term) // remove the item even if the term has ended
		expected++
	}
	keys := []string{queuePrefix + d.key, itemKey(d.key, expected)}
	starting := d.queue == queue{}
	if starting { // later steps detect a Clear by the change of the queue's id
		keys = append(keys, removalsKey)
	} else if d.handled && d.setAside {
		keys = append(keys, queuePrefix+d.key+undeliverableSuffix)
	}
	var q queue
	var item []byte
	err := transact(ctx, d.store, keys, func(old [][]byte) (writes []Write, err error) {
		if q, err = decodeQueue(old[0]); err != nil {
			return nil, err
		}
		if starting {
			err = d.removals.check(old[2])
		} else if q.id != d.queue.id {
			err = errOutdated
		}
		if err != nil {
			return nil, err
		}
		before := q
		if d.handled && q.id == d.queue.id && q.first == d.queue.first {
			if d.setAside {
				if writes, err = d.moveItem(old[2]); err != nil {
					return nil, err
				}
			}
			writes = append(writes, Write{Key: itemKey(d.key, q.first)})
			q.first, q.attempt = q.first+1, 0
		}
		if q.first == expected && q.first < q.next && term.Err() == nil {
			if item = old[1]; item == nil {
				return nil, ErrCorrupt
			}
			q.attempt++
		}
		if q != before {
			writes = append(writes, q.write(d.key))
		}
		return writes, nil
	})
	if err != nil && !errors.Is(err, errOutdated) {
		return err
	}
	d.empty = err == nil && q.first == q.next
	if d.empty || err != nil {
		q = queue{} // a new queue numbers its items from zero
	}
	d.queue, d.item, d.handled = q, item, false
	return nil
}

// moveItem returns the writes that add the item to the outbox for undeliverable ones,
// whose stored queue it is given. maxItems does not apply, since refusing would lose the item.
func (d *drainTerm) moveItem(stored []byte) ([]Write, error) {
	name := d.key + undeliverableSuffix
	q, err := decodeQueue(stored)
	if err != nil {
		return nil, err
	}
	added := q.push(name, d.item)
	d.emit(Event{Type: hintEnqueued, Key: name})
	return []Write{added, q.write(name)}, nil
}
