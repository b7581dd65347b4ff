package arbiter

import (
	"context"
	"runtime"
	"slices"
	"time"
)

const (
	// maxBatch bounds how many scopes one update locks, and for how long.
	maxBatch = 512
	// largeScopeBytes is the size, about 200 requests or tabs, from which a scope gets
	// a goroutine of its own. Its queries and snapshots would hold up the others.
	largeScopeBytes = 16 << 10
	// queryPause is how long a large scope waits after answering slow queries, as a
	// multiple of the time that they took. Otherwise one user could keep a processor
	// and the garbage collector busy, and so delay everyone.
	queryPause = 4
)

// loop decides all small scopes together. The tasks that arrive during one update
// of the store share the next one, which gives group commit.
//
// Two goroutines run it, and take turns to decide. One that has grants to sync waits
// for the disk itself, while the other goes on with the scopes that have none.
func (a *Arbiter) loop(ctx context.Context) {
	var tasks []task
	for {
		select {
		case <-ctx.Done():
			return
		case <-a.inbox.ready:
		}
		a.deciding <- struct{}{}
		runtime.Gosched() // lets connections with a frame to read join this batch
		var missed, mustSync bool
		if tasks, missed = a.inbox.take(tasks); missed {
			for id := range a.scopes {
				tasks = append(tasks, task{scope: id})
			}
		}
		for batch := range slices.Chunk(tasks, maxBatch) {
			mustSync = a.unsynced.put(a.dispatch(ctx, batch)...) || mustSync
		}
		if <-a.deciding; mustSync {
			a.syncAll()
		}
	}
}

// dispatch decides tasks, and returns the scopes that must be synced before they are finished.
func (a *Arbiter) dispatch(ctx context.Context, tasks []task) (unsynced []*scope) {
	var small []*scope
	for _, s := range a.assign(tasks) {
		if s.tasks, s.queued = s.queued, nil; s.large() {
			a.commitSeparately(ctx, s)
		} else {
			small = append(small, s)
		}
	}
	if len(small) > 0 {
		a.commit(ctx, small)
	}
	for _, s := range small {
		switch {
		case s.redo:
			a.commitSeparately(ctx, s)
		case s.mustSync:
			unsynced = append(unsynced, s)
		default:
			a.endBatch(s)
		}
	}
	return unsynced
}

// assign hands each task to its scope, and returns the scopes that can be decided now.
func (a *Arbiter) assign(tasks []task) (ready []*scope) {
	for _, t := range tasks {
		s := a.scopes[t.scope]
		switch {
		case t.returned:
			a.endBatch(s)
		case t.run == nil && (s == nil || !s.busy && len(s.conns) == 0):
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

// commitSeparately decides a large scope on a goroutine of its own. Meanwhile the
// loop queues the scope's new tasks.
func (a *Arbiter) commitSeparately(ctx context.Context, s *scope) {
	s.separate = true
	a.loops.Go(func() {
		a.largeSlots <- struct{}{}
		for again := true; again; again = s.redo {
			a.commit(ctx, []*scope{s})
		}
		<-a.largeSlots
		if s.queryTime > time.Millisecond && !s.mustSync {
			time.Sleep(queryPause * s.queryTime)
		}
		if !s.mustSync {
			a.inbox.giveBack(s)
		} else if a.unsynced.put(s) {
			a.syncAll()
		}
	})
}

// endBatch frees a scope for its next batch, or drops it from the cache if no tab is
// likely to need it.
func (a *Arbiter) endBatch(s *scope) {
	s.busy, s.separate = false, false
	if len(s.queued) == 0 && len(s.conns) == 0 && (len(s.leases) == 0 || !time.Now().Before(s.keepUntil)) {
		delete(a.scopes, s.id)
	}
}

// commit decides the scopes' tasks, stores the outcome, and only then tells tabs.
// It leaves the scopes that have redo or mustSync set for its caller to finish.
func (a *Arbiter) commit(ctx context.Context, scopes []*scope) {
	ctx, cancel := context.WithTimeout(ctx, storeTimeout)
	defer cancel()
	cursors, loading := make([]Cursor, len(scopes), len(scopes)+1), false
	for i, s := range scopes {
		cursors[i], s.redo = Cursor{s.id, s.seq}, false
		loading = loading || s.seq == 0
	}
	if loading { // the store may have been emptied or replaced since the last time
		cursors = append(cursors, Cursor{Scope: IdentityScope()})
	}
	var writes []Write
	err := a.store.Update(ctx, cursors, func(now time.Time, tails []Tail) []Write {
		var storeID string
		if loading {
			storeID, writes = identify(now, tails[len(scopes)])
		}
		for i, s := range scopes {
			if w, ok := s.decide(storeID, now, tails[i]); ok {
				writes = append(writes, w)
			}
		}
		return writes
	})
	if a.reportStoreError(err); err == nil && len(writes) > 0 {
		a.commits.Add(1)
	}
	for _, s := range scopes {
		if !s.redo && (err != nil || !s.mustSync) {
			s.finish(err)
		}
	}
}

func (a *Arbiter) reportStoreError(err error) {
	if err != nil {
		a.storeErrors.Add(1)
		a.cfg.Logger.Error("arbiter: the store failed; tabs keep their locks and will retry", "error", err)
	}
}

// large reports whether the entries are too big to belong to a small scope.
func (t Tail) large() bool {
	size := 0
	for _, e := range t.Entries {
		size += len(e.Data)
	}
	return size > 8*largeScopeBytes
}
