package arbiter

import "sync"

// A syncQueue holds the scopes whose batches are stored, and must reach the disk
// before their tabs are told. The scopes that arrive during one sync share the next.
type syncQueue struct {
	mu      sync.Mutex
	scopes  []*scope
	syncing bool
}

// put queues scopes, and reports whether the caller must call syncAll, because no
// other goroutine is in it.
func (q *syncQueue) put(scopes ...*scope) (start bool) {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.scopes = append(q.scopes, scopes...)
	start = len(q.scopes) > 0 && !q.syncing
	q.syncing = q.syncing || start
	return start
}

func (q *syncQueue) take() (scopes []*scope) {
	q.mu.Lock()
	defer q.mu.Unlock()
	scopes, q.scopes = q.scopes, nil
	q.syncing = scopes != nil
	return scopes
}

// syncAll syncs the store and finishes the queued scopes, until there are none.
func (a *Arbiter) syncAll() {
	for scopes := a.unsynced.take(); scopes != nil; scopes = a.unsynced.take() {
		err := a.store.Sync()
		a.reportStoreError(err)
		for _, s := range scopes {
			s.finish(err)
		}
		a.inbox.giveBack(scopes...)
	}
}
