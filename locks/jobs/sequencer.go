package jobs

import (
	"context"
	"sync"
)

// A sequencer runs a tab's Get, Set, Expire, Forget, Clear and Enqueue operations in the
// order in which they were called. A Store that is still opening would not keep that
// order.
type sequencer struct {
	mu   sync.Mutex
	last chan struct{} // closed when the newest operation has finished
}

// wait returns when all earlier operations have finished, or ctx has ended.
func (s *sequencer) wait(ctx context.Context) (done func()) {
	before, mine := s.add()
	return awaitEarlier(ctx, before, mine)
}

func awaitEarlier(ctx context.Context, before, mine chan struct{}) (done func()) {
	if before != nil {
		select {
		case <-before:
		case <-ctx.Done():
			return func() { go func() { <-before; close(mine) }() }
		}
	}
	return func() { close(mine) }
}

// add appends an operation. The caller waits for before, unless it is nil, and closes mine
// when it has finished.
func (s *sequencer) add() (before, mine chan struct{}) {
	s.mu.Lock()
	defer s.mu.Unlock()
	before, s.last = s.last, make(chan struct{})
	return before, s.last
}

func (s *sequencer) isLast(done chan struct{}) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.last == done
}
