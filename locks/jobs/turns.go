package jobs

import (
	"context"
	"sync"
)

// turns keeps a tab's direct uses of the Store in the order of the calls, which
// a Store that is still opening would not.
type turns struct {
	mu   sync.Mutex
	last chan struct{} // closed when the newest turn is over
}

// wait returns when all earlier turns are over, or ctx has ended.
func (t *turns) wait(ctx context.Context) (done func()) {
	before, mine := t.take()
	if before != nil {
		select {
		case <-before:
		case <-ctx.Done():
			return func() { go func() { <-before; close(mine) }() }
		}
	}
	return func() { close(mine) }
}

// take joins the line. The caller waits for before, unless it is nil, and later closes mine.
func (t *turns) take() (before, mine chan struct{}) {
	t.mu.Lock()
	defer t.mu.Unlock()
	before, t.last = t.last, make(chan struct{})
	return before, t.last
}

func (t *turns) isLast(turn chan struct{}) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.last == turn
}
