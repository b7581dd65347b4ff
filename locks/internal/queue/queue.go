// Package queue is the grant algorithm of the Web Locks spec. It has no clock
// and does no I/O, so the same calls always give the same grants. A call costs
// constant time for each request that it grants or displaces.
package queue

import "container/list"

// A Request is a holder or a waiter of one name. Owner is the caller's to use.
type Request[T any] struct {
	Name   string
	Shared bool
	Owner  T

	element *list.Element // nil when not in a queue
	held    bool

	older, newer *Request[T] // its neighbours in the table, in order of arrival
}

// Held reports whether r holds its lock.
func (r *Request[T]) Held() bool { return r.held }

// Waiting reports whether r is queued but does not hold its lock yet.
func (r *Request[T]) Waiting() bool { return r.element != nil && !r.held }

// Ahead returns the request just before r, which must be waiting.
func (r *Request[T]) Ahead() *Request[T] {
	ahead, _ := r.element.Prev().Value.(*Request[T])
	return ahead
}

// A Table holds the queues of one scope. The zero value is empty and ready.
type Table[T any] struct {
	queues         map[string]*queue[T]
	oldest, newest *Request[T]
}

// A queue lists the requests for one name, holders first. It is never empty.
type queue[T any] struct {
	list.List
	firstWaiter *list.Element
}

func (*queue[T]) at(e *list.Element) *Request[T] {
	r, _ := e.Value.(*Request[T])
	return r
}

// Grantable reports whether a new request would be granted at once.
func (t *Table[T]) Grantable(name string, shared bool) bool {
	q := t.queues[name]
	return q == nil || shared && q.firstWaiter == nil && q.at(q.Front()).Shared
}

// Ends returns the first and the last request for a name, which must have some.
func (t *Table[T]) Ends(name string) (first, last *Request[T]) {
	q := t.queues[name]
	return q.at(q.Front()), q.at(q.Back())
}

// Enqueue puts r at the end of its queue, and grants it if it is grantable.
func (t *Table[T]) Enqueue(r *Request[T]) {
	r.held = t.Grantable(r.Name, r.Shared)
	q := t.queueFor(r)
	r.element = q.PushBack(r)
	if !r.held && q.firstWaiter == nil {
		q.firstWaiter = r.element
	}
}

// Steal grants r, which must be exclusive, and returns the holders that it
// displaced. Waiters keep their places.
func (t *Table[T]) Steal(r *Request[T]) (displaced []*Request[T]) {
	q := t.queueFor(r)
	for q.Front() != q.firstWaiter {
		holder := q.at(q.Front())
		t.remove(q, holder)
		displaced = append(displaced, holder)
	}
	r.element, r.held = q.PushFront(r), true
	return displaced
}

// Hold makes r a holder beside any others, for a lock that was granted
// elsewhere. Waiters then wait for all of them.
func (t *Table[T]) Hold(r *Request[T]) {
	q := t.queueFor(r)
	switch r.held = true; {
	case !r.Shared: // the first holder decides whether others may join
		r.element = q.PushFront(r)
	case q.firstWaiter != nil:
		r.element = q.InsertBefore(r, q.firstWaiter)
	default:
		r.element = q.PushBack(r)
	}
}

// Remove releases or aborts r, and returns the requests granted as a result:
// the spec's "process the lock request queue".
func (t *Table[T]) Remove(r *Request[T]) (granted []*Request[T]) {
	if r.element == nil {
		return nil
	}
	q := t.queues[r.Name]
	t.remove(q, r)
	if q.Len() == 0 {
		delete(t.queues, r.Name)
	}
	for q.firstWaiter != nil {
		next, head := q.at(q.firstWaiter), q.at(q.Front())
		if next != head && (!next.Shared || !head.Shared) {
			break
		}
		next.held, q.firstWaiter = true, q.firstWaiter.Next()
		granted = append(granted, next)
	}
	return granted
}

// Snapshot returns the holders and the waiters, each in order of arrival.
// Hold for the first and then Enqueue for the second rebuilds the table.
func (t *Table[T]) Snapshot() (held, pending []*Request[T]) {
	held = make([]*Request[T], 0, len(t.queues))
	for r := t.oldest; r != nil; r = r.newer {
		if r.held {
			held = append(held, r)
		} else {
			pending = append(pending, r)
		}
	}
	return held, pending
}

// queueFor makes r the newest request, and returns the queue for its name.
func (t *Table[T]) queueFor(r *Request[T]) *queue[T] {
	if t.newest != nil {
		t.newest.newer = r
	} else {
		t.oldest = r
	}
	r.older, t.newest = t.newest, r
	if t.queues == nil {
		t.queues = map[string]*queue[T]{}
	}
	if t.queues[r.Name] == nil {
		t.queues[r.Name] = &queue[T]{}
	}
	return t.queues[r.Name]
}

func (t *Table[T]) remove(q *queue[T], r *Request[T]) {
	if r.older != nil {
		r.older.newer = r.newer
	} else {
		t.oldest = r.newer
	}
	if r.newer != nil {
		r.newer.older = r.older
	} else {
		t.newest = r.older
	}
	r.older, r.newer = nil, nil
	if q.firstWaiter == r.element {
		q.firstWaiter = r.element.Next()
	}
	q.Remove(r.element)
	r.element, r.held = nil, false
}
