//go:build js

package browser

import (
	"fmt"
	"sync"

	"github.com/hack-pad/safejs"

	"github.com/tabonce/tabonce/internal/jsx"
	"github.com/tabonce/tabonce/locks"
)

// A caller calls navigator.locks.request with few crossings: every call shares
// the same three Go functions, bound to its id.
type caller struct {
	mu     sync.Locker
	calls  map[int]*call
	lastID int

	invoke, promise, controller      safejs.Value
	onGrant, onFulfilled, onRejected safejs.Value // given an id, these return a function
	// As a promise's executor, capture puts the resolve function in resolvers
	// without entering Go.
	capture, resolvers safejs.Value
}

// A call is one navigator.locks.request, until its promise settles.
type call struct {
	ticket     *nativeTicket // nil once abandoned
	controller safejs.Value  // while it waits in line
	resolve    safejs.Value  // while it holds
}

func newCaller(manager safejs.Value, mu sync.Locker) *caller {
	c := &caller{
		mu: mu, calls: map[int]*call{},
		invoke: jsx.Bind(manager, "request"), promise: jsx.Global("Promise"), controller: jsx.Global("AbortController"),
		resolvers: jsx.Must(jsx.Global("Array").New()),
	}
	c.capture = jsx.Bind(c.resolvers, "splice", 0, 2)
	c.onGrant = c.binder(c.granted)
	c.onFulfilled = c.binder(func(id int, _ safejs.Value) any { return c.settled(id, nil) })
	c.onRejected = c.binder(func(id int, reason safejs.Value) any { return c.settled(id, jsx.ErrorOf(reason)) })
	return c
}

func (c *caller) binder(fn func(id int, value safejs.Value) any) safejs.Value {
	return jsx.Bind(jsx.Func(func(args []safejs.Value) any {
		c.mu.Lock()
		defer c.mu.Unlock()
		return fn(jsx.Must(args[0].Int()), args[1])
	}).Value(), "bind", nil)
}

func (c *caller) request(t *nativeTicket) *call {
	c.lastID++
	id, made := c.lastID, &call{ticket: t}
	c.calls[id] = made

	options := map[string]any{}
	if t.ask.Mode == locks.Shared {
		options["mode"] = locks.Shared.String()
	}
	switch {
	case t.ask.IfAvailable:
		options["ifAvailable"] = true
	case t.ask.Steal:
		options["steal"] = true
	default:
		made.controller = jsx.Must(c.controller.New())
		options["signal"] = jsx.Get(made.controller, "signal")
	}
	promise := jsx.Must(c.invoke.Invoke(jsx.String(t.ask.Name), options, jsx.Must(c.onGrant.Invoke(id))))
	jsx.Must(promise.Call("then", jsx.Must(c.onFulfilled.Invoke(id)), jsx.Must(c.onRejected.Invoke(id))))
	return made
}

// granted is the lock's callback. The browser holds the lock until what it returns has settled.
func (c *caller) granted(id int, lock safejs.Value) any {
	call := c.calls[id]
	if call == nil || call.ticket == nil {
		return nil
	}
	call.controller = safejs.Undefined()
	if lock.IsNull() {
		call.ticket.finish(locks.ErrBusy)
		call.ticket = nil
		return nil
	}
	if !call.ticket.grant() {
		return nil
	}
	hold := jsx.Must(c.promise.New(c.capture))
	call.resolve = jsx.Must(c.resolvers.Index(0))
	return hold
}

func (c *caller) settled(id int, rejection *jsx.Error) any {
	t := c.calls[id].ticket
	delete(c.calls, id)
	switch {
	case t == nil:
	case rejection == nil:
		t.finish(nil)
	case rejection.Name == "AbortError": // or our own abort, which finish ignores
		t.finish(locks.ErrStolen)
	default:
		t.finish(fmt.Errorf("%w: %w", locks.ErrUnavailable, rejection))
	}
	return nil
}

// letGo releases the lock or leaves the line. A call that can do neither is
// about to be answered, and granted then hands the lock back.
func (c *call) letGo() {
	if !c.resolve.IsUndefined() {
		jsx.Must(c.resolve.Invoke())
	} else if !c.controller.IsUndefined() {
		jsx.Must(c.controller.Call("abort"))
	}
}

// abandon is letGo, with no news for the ticket.
func (c *call) abandon() {
	c.ticket = nil
	c.letGo()
}
