//go:build js

package browser

import (
	"fmt"
	"time"

	"github.com/hack-pad/safejs"

	"github.com/tabonce/tabonce/internal/browser/jsx"
	"github.com/tabonce/tabonce/locks"
	"github.com/tabonce/tabonce/locks/internal/serial"
	"github.com/tabonce/tabonce/locks/internal/tickets"
)

// queryEvery is how often a page that waits for a lock calls query().
const queryEvery = 2 * time.Second

var (
	errPageLeft      = fmt.Errorf("%w: the page was left", locks.ErrLost)
	errStealInFlight = fmt.Errorf("%w: the page was left", locks.ErrUnavailable)
)

// native is the locks.Backend on navigator.locks.
type native struct {
	manager   safejs.Value
	requester *requester

	mu        serial.Mutex
	tickets   tickets.Table[*nativeTicket] // those that wait or hold, by order of asking
	lastID    uint64
	suspended bool
	querying  bool
}

func newNative() *native {
	n := &native{manager: jsx.Global("navigator", "locks"), tickets: tickets.Table[*nativeTicket]{}}
	n.requester = newRequester(n.manager, &n.mu)
	return n
}

func (*native) Kind() locks.Kind { return locks.Native }

func (n *native) Enqueue(ask locks.Ask, notify func(locks.Event)) locks.Ticket {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.lastID++
	t := &nativeTicket{native: n, id: n.lastID, ask: ask, notify: notify}
	n.tickets[t.id] = t
	if !n.suspended {
		t.request = n.requester.start(t)
	}
	if !n.querying {
		n.querying = true
		time.AfterFunc(queryEvery, n.evictCachedHolders)
	}
	return t
}

// evictCachedHolders frees a lock that is stuck in the back/forward cache, held by a worker or
// by plain JavaScript. Chromium evicts such a page for a query or a new request,
// but not for one that was waiting already.
func (n *native) evictCachedHolders() {
	n.mu.Lock()
	defer n.mu.Unlock()
	for _, t := range n.tickets {
		if !t.held {
			jsx.Then(jsx.Must(n.manager.Call("query")), func(safejs.Value, error) {})
			time.AfterFunc(queryEvery, n.evictCachedHolders)
			return
		}
	}
	n.querying = false
}

func (n *native) Query(answer func(locks.Snapshot, error)) {
	jsx.Then(jsx.Must(n.manager.Call("query")), func(state safejs.Value, err error) {
		if err != nil {
			answer(locks.Snapshot{}, fmt.Errorf("%w: %w", locks.ErrUnavailable, err))
			return
		}
		answer(locks.Snapshot{Held: infosOf(jsx.Get(state, "held")), Pending: infosOf(jsx.Get(state, "pending"))}, nil)
	})
}

func infosOf(list safejs.Value) (infos []locks.Info) {
	for i := range jsx.Must(list.Length()) {
		item := jsx.Must(list.Index(i))
		info := locks.Info{Name: jsx.GoString(jsx.Get(item, "name")), ClientID: jsx.GoString(jsx.Get(item, "clientId"))}
		if jsx.GoString(jsx.Get(item, "mode")) == locks.Shared.String() {
			info.Mode = locks.Shared
		}
		infos = append(infos, info)
	}
	return infos
}

// suspend takes the page's requests out of the browser's queues, where a page
// in the back/forward cache would strand those behind it.
func (n *native) suspend() {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.suspended = true
	for _, t := range n.tickets.InOrder() {
		if t.request == nil {
			continue
		}
		t.request.abandon()
		t.request = nil
		switch {
		case t.released:
			t.finish(nil)
		case t.held:
			t.finish(errPageLeft)
		case t.ask.Steal: // it may have run, and must not run twice
			t.finish(errStealInFlight)
		}
	}
}

func (n *native) resume() {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.suspended = false
	for _, t := range n.tickets.InOrder() {
		if t.request == nil {
			t.request = n.requester.start(t)
		}
	}
}

// A nativeTicket is one request. It takes more than one nativeRequest if the page is
// left while it waits.
type nativeTicket struct {
	native *native
	id     uint64
	ask    locks.Ask
	notify func(locks.Event)

	request        *nativeRequest // nil once it has finished, and while the page is left
	held, released bool
}

func (t *nativeTicket) Release() {
	t.native.mu.Lock()
	defer t.native.mu.Unlock()
	if t.released {
		return
	}
	t.released = true
	if t.request == nil {
		t.finish(nil)
	} else {
		t.request.release()
	}
}

// grant reports whether the lock is still wanted.
func (t *nativeTicket) grant() bool {
	if !t.released {
		t.held = true
		t.emit(locks.Event{Type: locks.Granted})
	}
	return t.held
}

// finish records that the browser's promise has settled, with err if it refused
// the request or took the lock away.
func (t *nativeTicket) finish(err error) {
	t.request = nil
	delete(t.native.tickets, t.id)
	if err != nil && (t.held || !t.released) {
		t.emit(locks.Event{Type: locks.Ended, Err: err})
	}
	if t.released {
		t.emit(locks.Event{Type: locks.Released})
	}
}

func (t *nativeTicket) emit(e locks.Event) { t.native.mu.Later(func() { t.notify(e) }) }
