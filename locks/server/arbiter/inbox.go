package arbiter

import (
	"sync"
	"time"
)

// A task is a decision to be made on one scope's latest state.
type task struct {
	scope ScopeID
	run   func(*scope) // nil for a hint, which only brings a cached scope up to date
	done  func(error)  // optional; called once the store has answered

	returned bool // the task only hands its scope back to the loop; see giveBack
}

// An inbox queues tasks for the loop. It has no limit, since each conn limits its own tasks.
type inbox struct {
	ready chan struct{}

	mu     sync.Mutex
	tasks  []task
	missed bool // hints may have been lost
}

func (in *inbox) put(t task) {
	in.mu.Lock()
	in.tasks = append(in.tasks, t)
	in.mu.Unlock()
	signal(in.ready)
}

func (in *inbox) hint(id ScopeID) { in.put(task{scope: id}) }

func (in *inbox) hintAll() {
	in.mu.Lock()
	in.missed = true
	in.mu.Unlock()
	signal(in.ready)
}

// giveBack returns scopes to the loop, once another goroutine has finished their batches.
func (in *inbox) giveBack(scopes ...*scope) {
	in.mu.Lock()
	for _, s := range scopes {
		in.tasks = append(in.tasks, task{scope: s.id, returned: true})
	}
	in.mu.Unlock()
	signal(in.ready)
}

// signal wakes the reader of a channel that has room for one value.
func signal(ready chan<- struct{}) {
	select {
	case ready <- struct{}{}:
	default:
	}
}

// take returns the queued tasks, and queues later ones in spare.
func (in *inbox) take(spare []task) (tasks []task, missed bool) {
	clear(spare)
	in.mu.Lock()
	defer in.mu.Unlock()
	tasks, missed = in.tasks, in.missed
	in.tasks, in.missed = spare[:0], false
	return tasks, missed
}

func (a *Arbiter) after(delay time.Duration, id ScopeID, run func(*scope)) {
	time.AfterFunc(delay, func() { a.inbox.put(task{scope: id, run: run}) })
}
