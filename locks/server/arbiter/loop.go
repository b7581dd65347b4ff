package arbiter

import (
	"context"
	"slices"
	"sync"
	"time"
)

const (
	// maxBatch bounds how many scopes one update locks, and for how long.
	maxBatch = 512
	// largeScopeBytes is the size, about 200 requests or tabs, from which a scope is
	// decided apart from the others. Some work grows with a scope, as a query does.
	largeScopeBytes = 16 << 10
	// sweepBatch is how many idle scopes are looked up at a time.
	sweepBatch = 256
)

// A task is a decision to be made on one scope's latest state.
type task struct {
	scope ScopeID
	run   func(*scope) // nil for a hint, which only brings a cached scope up to date
	done  func(error)  // optional; called once the store has answered

	returned bool // not a decision: the scope is back from being decided apart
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

// loop decides all small scopes together. Whatever arrives during one update of
// the store shares the next, which is all there is to group commit.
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
		for batch := range slices.Chunk(tasks, maxBatch) {
			a.dispatch(ctx, batch)
		}
	}
}

func (a *Arbiter) dispatch(ctx context.Context, tasks []task) {
	var small []*scope
	for _, s := range a.assign(tasks) {
		if s.tasks, s.queued = s.queued, nil; s.large() {
			a.commitApart(ctx, s)
		} else {
			small = append(small, s)
		}
	}
	if len(small) > 0 {
		a.commit(ctx, small)
	}
	for _, s := range small {
		if s.postponed {
			a.commitApart(ctx, s)
		} else {
			a.putBack(s)
		}
	}
}

// assign hands each task to its scope, and returns the scopes that can be decided now.
func (a *Arbiter) assign(tasks []task) (ready []*scope) {
	for _, t := range tasks {
		s := a.scopes[t.scope]
		switch {
		case t.returned:
			a.putBack(s)
		case t.run == nil && (s == nil || !s.busy && len(s.seated) == 0):
			continue
		case s == nil:
			s = newScope(a, t.scope)
			a.scopes[t.scope] = s
			fallthrough
		default:
			s.queued = append(s.queued, t)
		}
		if !s.busy && len(s.queued) > 0 {
			s.busy = true
			ready = append(ready, s)
		}
	}
	return ready
}

// commitApart decides a large scope on a goroutine of its own. Its next tasks wait in its queue.
func (a *Arbiter) commitApart(ctx context.Context, s *scope) {
	s.apart = true
	a.loops.Go(func() {
		a.largeSlots <- struct{}{}
		for again := true; again; again = s.postponed {
			a.commit(ctx, []*scope{s})
		}
		<-a.largeSlots
		a.inbox.put(task{scope: s.id, returned: true})
	})
}

// putBack ends a scope's batch, and drops it from the cache if no tab is likely to need it.
func (a *Arbiter) putBack(s *scope) {
	s.busy, s.apart = false, false
	if len(s.queued) == 0 && len(s.seated) == 0 && (len(s.leases) == 0 || !time.Now().Before(s.keepUntil)) {
		delete(a.scopes, s.id)
	}
}

// commit decides the scopes' tasks, stores the outcome, and only then tells tabs.
func (a *Arbiter) commit(ctx context.Context, scopes []*scope) {
	ctx, cancel := context.WithTimeout(ctx, storeTimeout)
	defer cancel()
	cursors, loading := make([]Cursor, len(scopes), len(scopes)+1), false
	for i, s := range scopes {
		cursors[i], s.postponed = Cursor{s.id, s.seq}, false
		loading = loading || s.seq == 0
	}
	if loading { // the store may have been emptied or replaced since the last time
		cursors = append(cursors, Cursor{Scope: identityLog})
	}
	var writes []Write
	err := a.store.Update(ctx, cursors, func(now time.Time, tails []Tail) []Write {
		var store string
		if loading {
			store, writes = identify(now, tails[len(scopes)])
		}
		for i, s := range scopes {
			if w, ok := s.decide(store, now, tails[i]); ok {
				writes = append(writes, w)
			}
		}
		return writes
	})
	if err != nil {
		a.storeErrors.Add(1)
		a.cfg.Logger.Error("arbiter: the store failed; tabs keep their locks and will retry", "error", err)
	} else if len(writes) > 0 {
		a.commits.Add(1)
	}
	for _, s := range scopes {
		if !s.postponed {
			s.finish(err)
		}
	}
}

// large reports whether the entries are more than a small scope's log can be.
func (t Tail) large() bool {
	size := 0
	for _, e := range t.Entries {
		size += len(e.Data)
	}
	return size > 8*largeScopeBytes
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
		a.census.forgetSilent(a.cfg.Retention)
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
