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

const (
	maxSpares = 16
	// maxUses bounds what a browser can pile up on one abort signal.
	maxUses = 256
)

// A requestPool calls navigator.locks.request. Each JavaScript object that Go gets
// hold of costs a finalizer, so requests that ended well are used again.
type requestPool struct {
	mu      sync.Locker
	pending map[int]*nativeRequest
	spares  []*nativeRequest
	lastID  int

	invoke, promise                  safejs.Value
	onGrant, onFulfilled, onRejected safejs.Value // given a request's id, these return its callback
	// As a promise's executor, capture puts the resolve function in resolvers
	// without entering Go.
	capture, resolvers safejs.Value
}

// A nativeRequest is one call of navigator.locks.request, until its promise settles.
type nativeRequest struct {
	id, uses                         int
	onGrant, onFulfilled, onRejected safejs.Value

	ask                       locks.Ask // what the next three fields were made for
	name, options, controller safejs.Value

	ticket            *nativeTicket // nil once abandoned
	answered, aborted bool
	resolve           safejs.Value // while it holds
}

func newRequestPool(manager safejs.Value, mu sync.Locker) *requestPool {
	p := &requestPool{
		mu: mu, pending: map[int]*nativeRequest{},
		invoke:    jsx.Bind(manager, "request"),
		promise:   jsx.Global("Promise"),
		resolvers: jsx.Must(jsx.Global("Array").New()),
	}
	p.capture = jsx.Bind(p.resolvers, "splice", 0, 2)
	p.onGrant, p.onFulfilled, p.onRejected = p.binder(p.granted), p.binder(p.fulfilled), p.binder(p.rejected)
	return p
}

func (p *requestPool) binder(fn func(*nativeRequest, safejs.Value) any) safejs.Value {
	return jsx.Bind(jsx.Func(func(args []safejs.Value) any {
		p.mu.Lock()
		defer p.mu.Unlock()
		// A lock that is stolen at once can be rejected first and granted after.
		if r := p.pending[jsx.Must(args[0].Int())]; r != nil {
			return fn(r, args[1])
		}
		return nil
	}).Value(), "bind", nil)
}

func (p *requestPool) start(t *nativeTicket) *nativeRequest {
	r := p.spare()
	r.prepare(t)
	p.pending[r.id] = r
	promise := jsx.Must(p.invoke.Invoke(r.name, r.options, r.onGrant))
	jsx.Must(promise.Call("then", r.onFulfilled, r.onRejected))
	return r
}

func (p *requestPool) spare() *nativeRequest {
	if last := len(p.spares) - 1; last >= 0 {
		spare := p.spares[last]
		p.spares = p.spares[:last]
		return spare
	}
	p.lastID++
	return &nativeRequest{
		id:          p.lastID,
		onGrant:     jsx.Must(p.onGrant.Invoke(p.lastID)),
		onFulfilled: jsx.Must(p.onFulfilled.Invoke(p.lastID)),
		onRejected:  jsx.Must(p.onRejected.Invoke(p.lastID)),
	}
}

func (r *nativeRequest) prepare(t *nativeTicket) {
	if r.uses == 0 || r.ask.Name != t.ask.Name {
		r.name = jsx.String(t.ask.Name)
	}
	if r.uses == 0 || r.ask.Options != t.ask.Options {
		options := map[string]any{"mode": t.ask.Mode.String(), "ifAvailable": t.ask.IfAvailable, "steal": t.ask.Steal}
		r.controller = safejs.Undefined()
		if !t.ask.IfAvailable && !t.ask.Steal { // the spec allows neither a signal
			r.controller = jsx.Must(jsx.Global("AbortController").New())
			options["signal"] = safejs.Unsafe(jsx.Get(r.controller, "signal"))
		}
		r.options = jsx.Must(safejs.ValueOf(options))
	}
	r.uses++
	r.ask, r.ticket, r.answered, r.resolve = t.ask, t, false, safejs.Undefined()
}

// granted is the lock's callback. The browser holds the lock until what it returns has settled.
func (p *requestPool) granted(r *nativeRequest, lock safejs.Value) any {
	r.answered = true
	switch {
	case r.ticket == nil:
	case lock.IsNull():
		r.finish(locks.ErrBusy)
	case r.ticket.grant():
		hold := jsx.Must(p.promise.New(p.capture))
		r.resolve = jsx.Must(p.resolvers.Index(0))
		return hold
	}
	return nil
}

func (p *requestPool) fulfilled(r *nativeRequest, _ safejs.Value) any {
	delete(p.pending, r.id)
	r.finish(nil)
	if !r.aborted && r.uses < maxUses && len(p.spares) < maxSpares {
		p.spares = append(p.spares, r)
	}
	return nil
}

func (p *requestPool) rejected(r *nativeRequest, reason safejs.Value) any {
	delete(p.pending, r.id)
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

// release releases the lock or leaves the queue. A request that can do neither is
// about to be answered, and granted then hands the lock back.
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
