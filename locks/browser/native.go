//go:build js

package browser

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/hack-pad/safejs"

	"github.com/tabonce/tabonce/internal/browser/jsx"
	"github.com/tabonce/tabonce/locks"
	"github.com/tabonce/tabonce/locks/internal/serial"
)

// prodEvery is how often a page that waits for a lock prods the browser.
const prodEvery = 2 * time.Second

var (
	errPageLeft      = fmt.Errorf("%w: the page was left", locks.ErrLost)
	errStealInFlight = fmt.Errorf("%w: the page was left", locks.ErrUnavailable)
)

// native is the locks.Backend on navigator.locks.
type native struct {
	manager safejs.Value
	calls   *caller

	mu        serial.Mutex
	tickets   map[uint64]*nativeTicket // those that wait or hold, by order of asking
	lastID    uint64
	suspended bool
	prodding  bool
}

func newNative() *native {
	n := &native{manager: jsx.Global("navigator", "locks"), tickets: map[uint64]*nativeTicket{}}
	n.calls = newCaller(n.manager, &n.mu)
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
		t.call = n.calls.request(t)
	}
	if !n.prodding {
		n.prodding = true
		time.AfterFunc(prodEvery, n.prod)
	}
	return t
}

// prod frees a lock that is stuck in the back/forward cache, held by a worker or
// by plain JavaScript. Chromium evicts such a page for a query or a new request,
// but not for one that was waiting already.
func (n *native) prod() {
	n.mu.Lock()
	defer n.mu.Unlock()
	for _, t := range n.tickets {
		if !t.held {
			jsx.Then(jsx.Must(n.manager.Call("query")), func(safejs.Value, error) {})
			time.AfterFunc(prodEvery, n.prod)
			return
		}
	}
	n.prodding = false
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
	for _, t := range n.inOrder() {
		if t.call == nil {
			continue
		}
		t.call.abandon()
		t.call = nil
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
	for _, t := range n.inOrder() {
		if t.call == nil {
			t.call = n.calls.request(t)
		}
	}
}

func (n *native) inOrder() (tickets []*nativeTicket) {
	for _, id := range slices.Sorted(maps.Keys(n.tickets)) {
		tickets = append(tickets, n.tickets[id])
	}
	return tickets
}

// A nativeTicket is one request. It takes more than one call if the page is
// left while it waits.
type nativeTicket struct {
	native *native
	id     uint64
	ask    locks.Ask
	notify func(locks.Event)

	call           *call // nil once it has finished, and while the page is hidden
	held, released bool
}

func (t *nativeTicket) Release() {
	t.native.mu.Lock()
	defer t.native.mu.Unlock()
	if t.released {
		return
	}
	t.released = true
	if t.call == nil {
		t.finish(nil)
	} else {
		t.call.letGo()
	}
}

// grant reports whether the lock is still wanted.
func (t *nativeTicket) grant() bool {
	if !t.released {
		t.held = true
		t.tell(locks.Event{Type: locks.Granted})
	}
	return t.held
}

// finish records that the browser has no more to say, with err if it refused
// the request or took the lock away.
func (t *nativeTicket) finish(err error) {
	t.call = nil
	delete(t.native.tickets, t.id)
	if err != nil && (t.held || !t.released) {
		t.tell(locks.Event{Type: locks.Ended, Err: err})
	}
	if t.released {
		t.tell(locks.Event{Type: locks.Released})
	}
}

func (t *nativeTicket) tell(e locks.Event) { t.native.mu.Later(func() { t.notify(e) }) }
