package jobs

import (
	"sync"
	"sync/atomic"
)

// A removal is dated when it is stored, which can be after a later operation of the
// same tab has begun. So that it does not supersede that operation, a tab remembers
// its own removals. Each operation ignores those that were called before it.

// An ownRemoval is a Clear or Forget of this tab.
type ownRemoval struct {
	target target
	began  unixMilli
	number atomic.Uint64 // zero until it is stored
	done   <-chan struct{}
}

type ownRemovals struct {
	mu     sync.Mutex
	recent []*ownRemoval // elements are never overwritten
}

// add keeps about the last 512, since the Store keeps 256 Clears and 256 Forgets.
func (o *ownRemovals) add(own *ownRemoval) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.recent = append(o.recent[max(0, len(o.recent)-2*removalsKept):], own)
}

func (o *ownRemovals) all() []*ownRemoval {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.recent
}
