package jobs

import (
	"context"
	"sync"
)

// PageState is a tab's state in the page lifecycle.
type PageState uint8

const (
	// NoPage is a worker or a host program. It neither hands polling over nor asks for it.
	NoPage PageState = iota
	// PageVisible asks a hidden Poll leader to hand over.
	PageVisible
	// PageHidden has its timers throttled.
	PageHidden
	// PageSuspended is frozen or navigated away from. It steps down, and does not queue to
	// lead.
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

// finalWriteContext returns the context for a leader's last write. It outlives the term,
// because without that write the next leader would repeat the work. It ends if the term is
// over and the page is suspended, because a page that is being frozen cannot wait.
func (p *page) finalWriteContext(term context.Context) (context.Context, context.CancelCauseFunc) {
	writeCtx, cancel := context.WithCancelCause(context.WithoutCancel(term))
	stop := context.AfterFunc(term, func() {
		p.until(writeCtx, PageSuspended, true)
		cancel(ErrSuspended)
	})
	return writeCtx, func(cause error) {
		stop()
		cancel(cause)
	}
}

// detachOnCancel runs write, but returns as soon as ctx ends and lets the write finish in
// the background. A page that is being frozen must step down now, and would not get the
// result until it resumes. That is safe: the next leader's claim either comes after the
// write or makes it fail.
func detachOnCancel(ctx context.Context, write func() (record, error)) (record, error) {
	var rec record
	done := make(chan error, 1)
	go func() {
		var err error
		rec, err = write()
		done <- err
	}()
	select {
	case err := <-done:
		if ctx.Err() == nil {
			return rec, err
		}
	case <-ctx.Done():
	}
	return record{}, context.Cause(ctx)
}
