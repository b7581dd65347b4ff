package jobs

import (
	"context"
	"sync"
)

// PageState is where a tab stands in the page lifecycle.
type PageState uint8

const (
	// NoPage is a worker or a host program. It neither hands polling over nor asks for it.
	NoPage PageState = iota
	// PageVisible asks a hidden Poll leader to hand over.
	PageVisible
	// PageHidden has its timers throttled.
	PageHidden
	// PageSuspended is frozen or left. It neither leads nor queues to.
	PageSuspended
)

// SetPageState tells the Runner of a change in its page, and does not block.
// jobstate.NewRunner arranges for that, so it is mostly for tests.
func (r *Runner) SetPageState(state PageState) {
	p := &r.page
	p.mu.Lock()
	defer p.mu.Unlock()
	if state != p.state && p.changed != nil {
		close(p.changed)
		p.changed = nil
	}
	p.state = state
}

type page struct {
	mu      sync.Mutex
	state   PageState
	changed chan struct{}
}

// current returns the state, and a channel that is closed when it changes.
func (p *page) current() (PageState, <-chan struct{}) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.changed == nil {
		p.changed = make(chan struct{})
	}
	return p.state, p.changed
}

// until waits for the page to enter a state (is) or leave it (!is). It reports
// false if ctx ends first.
func (p *page) until(ctx context.Context, state PageState, is bool) bool {
	for ctx.Err() == nil {
		current, changed := p.current()
		if (current == state) == is {
			return true
		}
		select {
		case <-changed:
		case <-ctx.Done():
		}
	}
	return false
}

// untilSuspendedAfter returns a context for a leader's last write. A term that has
// ended waits for that, or the next leader would repeat the work; but a page that
// is being frozen cannot wait.
func (p *page) untilSuspendedAfter(term context.Context) (context.Context, context.CancelCauseFunc) {
	awake, cancel := context.WithCancelCause(context.WithoutCancel(term))
	stop := context.AfterFunc(term, func() {
		p.until(awake, PageSuspended, true)
		cancel(ErrSuspended)
	})
	return awake, func(cause error) {
		stop()
		cancel(cause)
	}
}
