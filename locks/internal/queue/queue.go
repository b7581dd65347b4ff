// Package queue is the grant algorithm of the Web Locks spec. It has no clock
// and does no I/O, so the same calls always give the same grants. A call costs
// constant time for each request that it grants or displaces.
package queue

import (
	"cmp"
	"container/list"
	"slices"
)

// A Request is one place in the line for a name. Owner is the caller's to use.
type Request[T any] struct {
	Name   string
	Shared bool
	Owner  T

	place   *list.Element // nil when not in a line
	held    bool
	arrival uint64
}

// Held reports whether r holds its lock.
func (r *Request[T]) Held() bool { return r.held }

// Waiting reports whether r is in line but does not hold its lock yet.
func (r *Request[T]) Waiting() bool { return r.place != nil && !r.held }

// Ahead returns the request just before r, which must be waiting.
func (r *Request[T]) Ahead() *Request[T] {
	ahead, _ := r.place.Prev().Value.(*Request[T])
	return ahead
}

// A Table holds the lines of one scope. The zero value is empty and ready.
type Table[T any] struct {
	lines    map[string]*line[T]
	arrivals uint64
}

// A line lists the requests for one name, holders first. It is never empty.
type line[T any] struct {
	list.List
	firstWaiter *list.Element
}

func (*line[T]) at(e *list.Element) *Request[T] {
	r, _ := e.Value.(*Request[T])
	return r
}

// Grantable reports whether a new request would be granted at once.
func (t *Table[T]) Grantable(name string, shared bool) bool {
	l := t.lines[name]
	return l == nil || shared && l.firstWaiter == nil && l.at(l.Front()).Shared
}

// Ends returns the first and the last request for a name, which must have some.
func (t *Table[T]) Ends(name string) (first, last *Request[T]) {
	l := t.lines[name]
	return l.at(l.Front()), l.at(l.Back())
}

// Enqueue puts r at the end of its line, and grants it if it is grantable.
func (t *Table[T]) Enqueue(r *Request[T]) {
	r.held = t.Grantable(r.Name, r.Shared)
	l := t.arrive(r)
	r.place = l.PushBack(r)
	if !r.held && l.firstWaiter == nil {
		l.firstWaiter = r.place
	}
}

// Steal grants r, which must be exclusive, and returns the holders that it
// displaced. Waiters keep their places.
func (t *Table[T]) Steal(r *Request[T]) (displaced []*Request[T]) {
	l := t.arrive(r)
	for l.Front() != l.firstWaiter {
		holder := l.at(l.Front())
		l.remove(holder)
		displaced = append(displaced, holder)
	}
	r.place, r.held = l.PushFront(r), true
	return displaced
}

// Hold makes r a holder beside any others, for a lock that was granted
// elsewhere. Waiters then wait for all of them.
func (t *Table[T]) Hold(r *Request[T]) {
	l := t.arrive(r)
	switch r.held = true; {
	case !r.Shared: // the first holder decides whether others may join
		r.place = l.PushFront(r)
	case l.firstWaiter != nil:
		r.place = l.InsertBefore(r, l.firstWaiter)
	default:
		r.place = l.PushBack(r)
	}
}

// Remove releases or aborts r, and returns the requests granted as a result:
// the spec's "process the lock request queue".
func (t *Table[T]) Remove(r *Request[T]) (granted []*Request[T]) {
	if r.place == nil {
		return nil
	}
	l := t.lines[r.Name]
	l.remove(r)
	if l.Len() == 0 {
		delete(t.lines, r.Name)
	}
	for l.firstWaiter != nil {
		next, head := l.at(l.firstWaiter), l.at(l.Front())
		if next != head && (!next.Shared || !head.Shared) {
			break
		}
		next.held, l.firstWaiter = true, l.firstWaiter.Next()
		granted = append(granted, next)
	}
	return granted
}

// Snapshot returns the holders and the waiters, each in order of arrival.
// Hold for the first and then Enqueue for the second rebuilds the table.
func (t *Table[T]) Snapshot() (held, pending []*Request[T]) {
	for _, l := range t.lines {
		for e := l.Front(); e != nil; e = e.Next() {
			if r := l.at(e); r.held {
				held = append(held, r)
			} else {
				pending = append(pending, r)
			}
		}
	}
	byArrival := func(a, b *Request[T]) int { return cmp.Compare(a.arrival, b.arrival) }
	slices.SortFunc(held, byArrival)
	slices.SortFunc(pending, byArrival)
	return held, pending
}

func (t *Table[T]) arrive(r *Request[T]) *line[T] {
	t.arrivals++
	r.arrival = t.arrivals
	if t.lines == nil {
		t.lines = map[string]*line[T]{}
	}
	if t.lines[r.Name] == nil {
		t.lines[r.Name] = &line[T]{}
	}
	return t.lines[r.Name]
}

func (l *line[T]) remove(r *Request[T]) {
	if l.firstWaiter == r.place {
		l.firstWaiter = r.place.Next()
	}
	l.Remove(r.place)
	r.place, r.held = nil, false
}
