package jobs

import (
	"context"
	"errors"
	"slices"
)

// maxCalls is how many calls a tab may have in flight to one service.
const maxCalls = 10_000

// CallOptions adjust Call.
type CallOptions struct {
	// Retry sends the call to the next leader if its own goes before answering. It
	// may then run twice.
	Retry bool
}

// Call runs a method in the tab that serves name, and waits for one if none does.
// The method runs at most once: if its leader goes before answering, the error is
// ErrLeaderLost. The method's own error comes back as a *MethodError.
//
// When ctx ends, Call returns. A method that has begun is not stopped. Past 10,000 calls in
// flight to one service, or 16 MiB of arguments, the error is locks.ErrLimit.
//
// A tab's calls begin in order, and run side by side. A call that a leader had not
// begun when it stepped down goes to the next leader, if the caller hears of that
// before it hears of the next leader.
func (r *Runner) Call(ctx context.Context, name, method string, args []byte, opts CallOptions) ([]byte, error) {
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	var value []byte
	done := make(chan error, 1)
	cancel := r.StartCall(name, method, slices.Clone(args), opts, func(result []byte, err error) {
		value = slices.Clone(result)
		done <- err
	})
	defer context.AfterFunc(ctx, func() { cancel(context.Cause(ctx)) })()
	err := <-done
	return value, err
}

// StartCall is Call without the wait. A tab's calls reach the leader in order. done
// is called once, and must not block. Neither args nor the value may be changed.
func (r *Runner) StartCall(name, method string, args []byte, opts CallOptions, done func(value []byte, err error)) (cancel func(cause error)) {
	if err := errors.Join(r.checkService(name, Options{}, true), checkSize(args)); err != nil {
		done(nil, err)
		return func(error) {}
	}
	s := r.useService(name)
	defer s.mu.Unlock()
	r.services.lastCall++
	c := &call{number: r.services.lastCall, method: method, args: args, retry: opts.Retry, done: done}
	if s.calls.add(c); len(s.calls.byNumber) > maxCalls {
		s.finish(c, nil, overLimit("a tab", maxCalls, "calls in flight to a service"))
	} else {
		s.sendCall(c)
	}
	return func(cause error) {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.finish(s.calls.byNumber[c.number], nil, cause)
	}
}

type call struct {
	number uint64
	method string
	args   []byte
	retry  bool
	done   func([]byte, error)
	sent   bool // to the present leader

	prev, next *call
}

func (s *service) sendCall(c *call) {
	l := s.leader
	if l == nil || l.gone {
		return
	}
	c.sent = true
	if f := (frame{kind: frameCall, number: c.number, text: c.method, data: c.args}); l.Local {
		s.own.fromCaller(s.broadcaster.id, l.termID, f)
	} else {
		s.send(l.termID, "", f)
	}
}

// finish gives a call its result. It does nothing for nil, which is what the lookup of a
// finished call gives.
func (s *service) finish(c *call, value []byte, err error) {
	if c != nil {
		s.calls.remove(c)
		s.mu.Later(func() { c.done(value, err) })
		s.endUse()
	}
}

// A callList holds the calls that have no answer yet, oldest first.
type callList struct {
	byNumber    map[uint64]*call
	first, last *call
}

func (l *callList) add(c *call) {
	if l.byNumber == nil {
		l.byNumber = map[uint64]*call{}
	}
	l.byNumber[c.number] = c
	if c.prev = l.last; c.prev == nil {
		l.first = c
	} else {
		c.prev.next = c
	}
	l.last = c
}

// remove does not clear c.next, so that a loop over the list can continue from c.
func (l *callList) remove(c *call) {
	delete(l.byNumber, c.number)
	if c.prev == nil {
		l.first = c.next
	} else {
		c.prev.next = c.next
	}
	if c.next == nil {
		l.last = c.prev
	} else {
		c.next.prev = c.prev
	}
}
