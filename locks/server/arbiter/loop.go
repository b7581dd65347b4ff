package arbiter

import (
	"context"
	"sync"
	"time"
)

const (
	// maxBatch bounds how many scopes one update locks, and for how long.
	maxBatch = 512
	// sweepBatch is how many idle scopes are looked up at a time.
	sweepBatch = 256
)

// A task is a decision to be made on one scope's latest state.
type task struct {
	scope ScopeID
	run   func(*scope) // nil for a hint, which only brings a cached scope up to date
	done  func(error)  // optional; called once the store has answered
}

// An inbox queues tasks for the loop. Each sender bounds its own.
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
	in.signal()
}

func (in *inbox) hint(id ScopeID) { in.put(task{scope: id}) }

func (in *inbox) hintAll() {
	in.mu.Lock()
	in.missed = true
	in.mu.Unlock()
	in.signal()
}

func (in *inbox) signal() {
	select {
	case in.ready <- struct{}{}:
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

// loop makes every decision. Whatever arrives during one update of the store
// shares the next, which is all there is to group commit.
func (a *Arbiter) loop(ctx context.Context) {
	var tasks []task
	for {
		select {
		case <-ctx.Done():
			return
		case <-a.inbox.ready:
		}
		var missed bool
		if tasks, missed = a.inbox.take(tasks); missed {
			for id := range a.scopes {
				tasks = append(tasks, task{scope: id})
			}
		}
		for rest := tasks; len(rest) > 0; {
			n := min(len(rest), maxBatch)
			a.commit(ctx, rest[:n])
			rest = rest[n:]
		}
		a.leases.Store(int64(a.census.all.size))
	}
}

// commit decides a batch of tasks, stores the outcome, and only then tells tabs.
func (a *Arbiter) commit(ctx context.Context, tasks []task) {
	scopes, cursors := a.assign(tasks)
	if len(scopes) == 0 {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, storeTimeout)
	defer cancel()
	var writes []Write
	store, err := a.identity.load(ctx, a.store)
	if err == nil {
		err = a.store.Update(ctx, cursors, func(now time.Time, tails []Tail) []Write {
			for i, s := range scopes {
				if w, ok := s.decide(store, now, tails[i]); ok {
					writes = append(writes, w)
				}
			}
			return writes
		})
	}
	if err != nil {
		a.identity.forget()
		a.storeErrors.Add(1)
		a.cfg.Logger.Error("arbiter: the store failed; tabs keep their locks and will retry", "error", err)
	} else if len(writes) > 0 {
		a.commits.Add(1)
	}
	for _, s := range scopes {
		if err != nil {
			s.abandon()
		} else {
			s.announce()
		}
	}
	for _, t := range tasks {
		if t.done != nil {
			t.done(err)
		}
	}
}

// assign hands each task to its scope, and returns the scopes that have work.
func (a *Arbiter) assign(tasks []task) (scopes []*scope, cursors []Cursor) {
	for _, t := range tasks {
		s := a.scopes[t.scope]
		if t.run == nil && (s == nil || len(s.seated) == 0) {
			continue
		}
		if s == nil {
			s = newScope(a, t.scope)
			a.scopes[t.scope] = s
		}
		if !s.busy {
			s.busy = true
			scopes, cursors = append(scopes, s), append(cursors, Cursor{s.id, s.seq})
		}
		if t.run != nil {
			s.tasks = append(s.tasks, t.run)
		}
	}
	return scopes, cursors
}

// sweep deletes the scopes that have been silent for the retention.
func (a *Arbiter) sweep(ctx context.Context) {
	period := min(a.cfg.staleness(), time.Hour)
	timer := time.NewTimer(period)
	defer timer.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-timer.C:
		}
		a.inbox.put(task{run: func(*scope) { a.census.forgetSilent(a.cfg.Retention) }})
		before := time.Now().Add(-a.cfg.Retention - a.cfg.staleness()).UnixMicro()
		idle, err := a.store.Idle(ctx, before, sweepBatch)
		if err != nil && ctx.Err() == nil {
			a.cfg.Logger.Error("arbiter: cannot list idle scopes", "error", err)
		}
		for _, id := range idle {
			a.inbox.put(task{scope: id, run: func(s *scope) { s.retireIfIdle(before) }})
		}
		if len(idle) == sweepBatch {
			timer.Reset(min(period, time.Second))
		} else {
			timer.Reset(period)
		}
	}
}
