//go:build js

package browser

import (
	"fmt"
	"sync"

	"github.com/hack-pad/safejs"

	"github.com/tabonce/tabonce/internal/browser/jsx"
	"github.com/tabonce/tabonce/locks"
	"github.com/tabonce/tabonce/locks/internal/transient"
)

// A requester calls navigator.locks.request. All requests share three Go callbacks,
// since making and releasing one is slow.
type requester struct {
	mu      sync.Locker
	pending map[int]*nativeRequest
	lastID  int

	invoke, promise                  safejs.Value
	onGrant, onFulfilled, onRejected safejs.Value // given a request's id, these return its callback
	// As a promise's executor, capture puts the resolve function in resolvers
	// without entering Go.
	capture, resolvers safejs.Value
}

// A nativeRequest is one call of navigator.locks.request, until its promise settles.
type nativeRequest struct {
	id         int
	controller safejs.Value // undefined if it cannot be aborted

	ticket            *nativeTicket // nil once abandoned
	answered, aborted bool
	resolve           safejs.Value // while it holds
}

func newRequester(manager safejs.Value, mu sync.Locker) *requester {
	q := &requester{
		mu: mu, pending: map[int]*nativeRequest{},
		invoke:    jsx.Bind(manager, "request"),
		promise:   jsx.Global("Promise"),
		resolvers: jsx.Must(jsx.Global("Array").New()),
	}
	q.capture = jsx.Bind(q.resolvers, "splice", 0, 2)
	q.onGrant, q.onFulfilled, q.onRejected = q.binder(q.granted), q.binder(q.fulfilled), q.binder(q.rejected)
	return q
}

func (q *requester) binder(fn func(*nativeRequest, safejs.Value) any) safejs.Value {
	return jsx.Bind(jsx.Func(func(args []safejs.Value) any {
		q.mu.Lock()
		defer q.mu.Unlock()
		// A lock that is stolen at once can be rejected first and granted after.
		if r := q.pending[jsx.Must(args[0].Int())]; r != nil {
			return fn(r, args[1])
		}
		return nil
	}).Value(), "bind", nil)
}

func (q *requester) start(t *nativeTicket) *nativeRequest {
	q.lastID++
	r := &nativeRequest{id: q.lastID, ticket: t}
	q.pending[r.id] = r
	options := map[string]any{"mode": t.ask.Mode.String(), "ifAvailable": t.ask.IfAvailable, "steal": t.ask.Steal}
	if !t.ask.IfAvailable && !t.ask.Steal { // the spec forbids a signal with either option
		r.controller = jsx.Must(jsx.Global("AbortController").New())
		options["signal"] = safejs.Unsafe(jsx.Get(r.controller, "signal"))
	}
	promise := jsx.Must(q.invoke.Invoke(jsx.String(t.ask.Name), options, jsx.Must(q.onGrant.Invoke(r.id))))
	jsx.Must(promise.Call("then", jsx.Must(q.onFulfilled.Invoke(r.id)), jsx.Must(q.onRejected.Invoke(r.id))))
	return r
}

// granted is the lock's callback. The browser holds the lock until what it returns has settled.
func (q *requester) granted(r *nativeRequest, lock safejs.Value) any {
	r.answered = true
	switch {
	case r.ticket == nil:
	case lock.IsNull():
		r.finish(locks.ErrBusy)
	case r.ticket.grant():
		hold := jsx.Must(q.promise.New(q.capture))
		r.resolve = jsx.Must(q.resolvers.Index(0))
		return hold
	}
	return nil
}

func (q *requester) fulfilled(r *nativeRequest, _ safejs.Value) any {
	delete(q.pending, r.id)
	r.finish(nil)
	return nil
}

func (q *requester) rejected(r *nativeRequest, reason safejs.Value) any {
	delete(q.pending, r.id)
	switch err := jsx.ErrorOf(reason); {
	case r.aborted:
		r.finish(nil)
	case err.Name == "AbortError":
		r.finish(locks.ErrStolen)
	case err.Name == "NotSupportedError": // such as a name past WebKit's limit, which the message gives
		r.finish(fmt.Errorf("%w: %s", locks.ErrInvalid, err.Message))
	case err.Name == "UnknownError": // the name that the web platform keeps for transient failures
		r.finish(transient.Mark(fmt.Errorf("%w: %w", locks.ErrUnavailable, err)))
	default:
		r.finish(fmt.Errorf("%w: %w", locks.ErrUnavailable, err))
	}
	return nil
}

func (r *nativeRequest) finish(err error) {
	if r.ticket != nil {
		r.ticket.finish(err)
		r.ticket = nil
	}
}

// release releases the lock or leaves the queue. An ifAvailable or steal request cannot be
// aborted, so requester.granted releases it when the browser answers.
func (r *nativeRequest) release() {
	switch {
	case !r.resolve.IsUndefined():
		jsx.Must(r.resolve.Invoke())
	case !r.answered && !r.controller.IsUndefined():
		r.aborted = true
		jsx.Must(r.controller.Call("abort"))
	}
}

// abandon is release, with no event for the ticket.
func (r *nativeRequest) abandon() {
	r.ticket = nil
	r.release()
}
