//go:build js

package main

import "sync"

// A table maps the runtime's ids to values. It needs its mutex even in WebAssembly,
// where Go may switch goroutines at any allocation. The zero value is empty.
type table[V any] struct {
	mu     sync.Mutex
	values map[int]V
}

func (t *table[V]) set(id int, value V) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.values == nil {
		t.values = map[int]V{}
	}
	t.values[id] = value
}

// get returns the zero value for an unknown id, and so does remove.
func (t *table[V]) get(id int) V {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.values[id]
}

func (t *table[V]) remove(id int) V {
	t.mu.Lock()
	defer t.mu.Unlock()
	value := t.values[id]
	delete(t.values, id)
	return value
}

func (t *table[V]) len() int {
	t.mu.Lock()
	defer t.mu.Unlock()
	return len(t.values)
}
