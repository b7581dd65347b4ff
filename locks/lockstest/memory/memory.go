// Package memory is lockstest.Memory on its own, for programs that should not link package testing.
package memory

import (
	"cmp"
	"strconv"

	"github.com/tabonce/tabonce/locks"
	"github.com/tabonce/tabonce/locks/internal/queue"
	"github.com/tabonce/tabonce/locks/internal/serial"
)

// A Browser has tabs that share locks within this process. The zero value is ready.
type Browser struct {
	mu    serial.Mutex
	table queue.Table[*memoryTicket]
	tabs  int
	token uint64
}

// Tab returns the Manager of a new tab, which has a client id of its own.
func (m *Browser) Tab() *locks.Manager {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.tabs++
	return locks.New(&memoryTab{m, "tab-" + strconv.Itoa(m.tabs)})
}

type memoryTab struct {
	*Browser
	clientID string
}

type memoryTicket struct {
	browser  *Browser
	place    queue.Request[*memoryTicket]
	info     locks.Info
	notify   func(locks.Event)
	released bool
}

func (*memoryTab) Kind() locks.Kind { return locks.Memory }

func (tab *memoryTab) Enqueue(ask locks.Ask, notify func(locks.Event)) locks.Ticket {
	t := &memoryTicket{browser: tab.Browser, notify: notify}
	t.info = locks.Info{Name: ask.Name, Mode: ask.Mode, ClientID: cmp.Or(ask.ClientID, tab.clientID)}
	t.place = queue.Request[*memoryTicket]{Name: ask.Name, Shared: ask.Mode == locks.Shared, Owner: t}

	tab.mu.Lock()
	defer tab.mu.Unlock()
	switch {
	case ask.Steal:
		for _, holder := range tab.table.Steal(&t.place) {
			holder.Owner.tell(locks.Event{Type: locks.Ended, Err: locks.ErrStolen})
		}
	case ask.IfAvailable && !tab.table.Grantable(ask.Name, t.place.Shared):
		t.tell(locks.Event{Type: locks.Ended, Err: locks.ErrBusy})
	default:
		tab.table.Enqueue(&t.place)
	}
	if t.place.Held() {
		t.grant()
	}
	return t
}

func (tab *memoryTab) Query(answer func(locks.Snapshot, error)) {
	tab.mu.Lock()
	defer tab.mu.Unlock()
	held, pending := tab.table.Snapshot()
	snapshot := locks.Snapshot{Held: describe(held), Pending: describe(pending)}
	tab.mu.Later(func() { answer(snapshot, nil) })
}

func describe(requests []*queue.Request[*memoryTicket]) (infos []locks.Info) {
	for _, r := range requests {
		infos = append(infos, r.Owner.info)
	}
	return infos
}

func (t *memoryTicket) Release() {
	t.browser.mu.Lock()
	defer t.browser.mu.Unlock()
	if t.released {
		return
	}
	t.released = true
	t.tell(locks.Event{Type: locks.Released})
	for _, next := range t.browser.table.Remove(&t.place) {
		next.Owner.grant()
	}
}

func (t *memoryTicket) grant() {
	t.browser.token++
	t.tell(locks.Event{Type: locks.Granted, Token: t.browser.token})
}

func (t *memoryTicket) tell(e locks.Event) { t.browser.mu.Later(func() { t.notify(e) }) }
