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

// A caller calls navigator.locks.request. Each JavaScript object that Go gets
// hold of costs a finalizer, so calls that ended well are used again.
type caller struct {
	mu     sync.Locker
	calls  map[int]*call
	spares []*call
	lastID int

	invoke, promise                  safejs.Value
	onGrant, onFulfilled, onRejected safejs.Value // given a call's id, these return its callback
	// As a promise's executor, capture puts the resolve function in resolvers
	// without entering Go.
	capture, resolvers safejs.Value
}

// A call is one navigator.locks.request, until its promise settles.
type call struct {
	id, uses                         int
	onGrant, onFulfilled, onRejected safejs.Value

	ask                       locks.Ask // what the next three stand for
	name, options, controller safejs.Value

	ticket            *nativeTicket // nil once abandoned
	answered, aborted bool
	resolve           safejs.Value // while it holds
}

func newCaller(manager safejs.Value, mu sync.Locker) *caller {
	c := &caller{
		mu: mu, calls: map[int]*call{},
		invoke:    jsx.Bind(manager, "request"),
		promise:   jsx.Global("Promise"),
		resolvers: jsx.Must(jsx.Global("Array").New()),
	}
	c.capture = jsx.Bind(c.resolvers, "splice", 0, 2)
	c.onGrant, c.onFulfilled, c.onRejected = c.binder(c.granted), c.binder(c.fulfilled), c.binder(c.rejected)
	return c
}

func (c *caller) binder(fn func(*call, safejs.Value) any) safejs.Value {
	return jsx.Bind(jsx.Func(func(args []safejs.Value) any {
		c.mu.Lock()
		defer c.mu.Unlock()
		// A lock that is stolen at once can be rejected first and granted after.
		if call := c.calls[jsx.Must(args[0].Int())]; call != nil {
			return fn(call, args[1])
		}
		return nil
	}).Value(), "bind", nil)
}

func (c *caller) request(t *nativeTicket) *call {
	call := c.spare()
	call.prepare(t)
	c.calls[call.id] = call
	promise := jsx.Must(c.invoke.Invoke(call.name, call.options, call.onGrant))
	jsx.Must(promise.Call("then", call.onFulfilled, call.onRejected))
	return call
}

func (c *caller) spare() *call {
	if last := len(c.spares) - 1; last >= 0 {
		spare := c.spares[last]
		c.spares = c.spares[:last]
		return spare
	}
	c.lastID++
	return &call{
		id:          c.lastID,
		onGrant:     jsx.Must(c.onGrant.Invoke(c.lastID)),
		onFulfilled: jsx.Must(c.onFulfilled.Invoke(c.lastID)),
		onRejected:  jsx.Must(c.onRejected.Invoke(c.lastID)),
	}
}

func (c *call) prepare(t *nativeTicket) {
	if c.uses == 0 || c.ask.Name != t.ask.Name {
		c.name = jsx.String(t.ask.Name)
	}
	if c.uses == 0 || c.ask.Options != t.ask.Options {
		options := map[string]any{"mode": t.ask.Mode.String(), "ifAvailable": t.ask.IfAvailable, "steal": t.ask.Steal}
		c.controller = safejs.Undefined()
		if !t.ask.IfAvailable && !t.ask.Steal { // the spec allows neither a signal
			c.controller = jsx.Must(jsx.Global("AbortController").New())
			options["signal"] = safejs.Unsafe(jsx.Get(c.controller, "signal"))
		}
		c.options = jsx.Must(safejs.ValueOf(options))
	}
	c.uses++
	c.ask, c.ticket, c.answered, c.resolve = t.ask, t, false, safejs.Undefined()
}

// granted is the lock's callback. The browser holds the lock until what it returns has settled.
func (c *caller) granted(call *call, lock safejs.Value) any {
	call.answered = true
	switch {
	case call.ticket == nil:
	case lock.IsNull():
		call.finish(locks.ErrBusy)
	case call.ticket.grant():
		hold := jsx.Must(c.promise.New(c.capture))
		call.resolve = jsx.Must(c.resolvers.Index(0))
		return hold
	}
	return nil
}

func (c *caller) fulfilled(call *call, _ safejs.Value) any {
	delete(c.calls, call.id)
	call.finish(nil)
	if !call.aborted && call.uses < maxUses && len(c.spares) < maxSpares {
		c.spares = append(c.spares, call)
	}
	return nil
}

func (c *caller) rejected(call *call, reason safejs.Value) any {
	delete(c.calls, call.id)
	switch err := jsx.ErrorOf(reason); {
	case call.aborted:
		call.finish(nil)
	case err.Name == "AbortError":
		call.finish(locks.ErrStolen)
	case err.Name == "NotSupportedError": // such as a name past WebKit's limit, which the message gives
		call.finish(fmt.Errorf("%w: %s", locks.ErrInvalid, err.Message))
	case err.Name == "UnknownError": // the name that the web platform keeps for transient failures
		call.finish(transient.Mark(fmt.Errorf("%w: %w", locks.ErrUnavailable, err)))
	default:
		call.finish(fmt.Errorf("%w: %w", locks.ErrUnavailable, err))
	}
	return nil
}

func (c *call) finish(err error) {
	if c.ticket != nil {
		c.ticket.finish(err)
		c.ticket = nil
	}
}

// letGo releases the lock or leaves the line. A call that can do neither is
// about to be answered, and granted then hands the lock back.
func (c *call) letGo() {
	switch {
	case !c.resolve.IsUndefined():
		jsx.Must(c.resolve.Invoke())
	case !c.answered && !c.controller.IsUndefined():
		c.aborted = true
		jsx.Must(c.controller.Call("abort"))
	}
}

// abandon is letGo, with no news for the ticket.
func (c *call) abandon() {
	c.ticket = nil
	c.letGo()
}
