//go:build js

package browser

import (
	"github.com/tabonce/tabonce/locks"
	"github.com/tabonce/tabonce/locks/internal/serial"
	"github.com/tabonce/tabonce/locks/internal/subscribers"
	"github.com/tabonce/tabonce/locks/remote"
)

// WatchState tells fn the state of m's connection to the arbiter, now and after
// each change. fn must not block. A Manager that has no connection, or is not
// from Open, stays remote.Idle.
func WatchState(m *locks.Manager, fn func(remote.State)) (stop func()) {
	opened.Lock()
	watchers := opened.states[m]
	opened.Unlock()
	if watchers == nil {
		watchers = &stateWatchers{state: remote.Idle}
	}
	return watchers.watch(fn)
}

type stateWatchers struct {
	mu       serial.Mutex
	state    remote.State
	watchers subscribers.List[func(remote.State)]
}

func (w *stateWatchers) set(state remote.State) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.state = state
	for _, fn := range w.watchers.All() {
		w.mu.Later(func() { (*fn)(state) })
	}
}

func (w *stateWatchers) watch(fn func(remote.State)) (stop func()) {
	w.mu.Lock()
	defer w.mu.Unlock()
	remove := w.watchers.Add(fn)
	state := w.state
	w.mu.Later(func() { fn(state) })
	return func() { remove() }
}
