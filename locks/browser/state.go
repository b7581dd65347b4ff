//go:build js

package browser

import (
	"slices"

	"github.com/tabonce/tabonce/locks"
	"github.com/tabonce/tabonce/locks/internal/serial"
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
	watchers []*func(remote.State)
}

func (f *stateWatchers) set(state remote.State) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.state = state
	for _, fn := range f.watchers {
		f.mu.Later(func() { (*fn)(state) })
	}
}

func (f *stateWatchers) watch(fn func(remote.State)) (stop func()) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.watchers = append(f.watchers, &fn)
	state := f.state
	f.mu.Later(func() { fn(state) })
	return func() {
		f.mu.Lock()
		defer f.mu.Unlock()
		f.watchers = slices.DeleteFunc(f.watchers, func(w *func(remote.State)) bool { return w == &fn })
	}
}
