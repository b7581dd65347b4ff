// Package subscribers keeps a list of callbacks that may change while they are being called.
package subscribers

import (
	"slices"
	"sync"
)

// A List is safe for concurrent use. The zero value is empty.
type List[T any] struct {
	mu sync.Mutex
	// Elements are never overwritten, because a caller of All may be reading them.
	items []*T
}

// Add appends a subscriber. remove reports whether it was still in the list.
func (l *List[T]) Add(subscriber T) (remove func() bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.items = append(l.items, &subscriber)
	return func() bool {
		l.mu.Lock()
		defer l.mu.Unlock()
		i := slices.Index(l.items, &subscriber)
		if i >= 0 {
			l.items = slices.Delete(slices.Clone(l.items), i, i+1)
		}
		return i >= 0
	}
}

// All returns the present subscribers, oldest first. The caller must not change the slice.
func (l *List[T]) All() []*T {
	l.mu.Lock()
	defer l.mu.Unlock()
	return slices.Clip(l.items)
}
