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
	table queue.Table[*ticket]
	tabs  int
	token uint64
}

// Tab returns the Manager of a new tab, which has a client id of its own.
func (m *Browser) Tab() *locks.Manager {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.tabs++
	return locks.New(&client{m, "tab-" + strconv.Itoa(m.tabs)})
}

type client struct {
	*Browser
	clientID string
}

type ticket struct {
	browser  *Browser
	request  queue.Request[*ticket]
	info     locks.Info
	notify   func(locks.Event)
	released bool
}

func (*client) Kind() locks.Kind { return locks.Memory }

func (tab *client) Enqueue(ask locks.Ask, notify func(locks.Event)) locks.Ticket {
	t := &ticket{browser: tab.Browser, notify: notify}
	t.info = locks.Info{Name: ask.Name, Mode: ask.Mode, ClientID: cmp.Or(ask.ClientID, tab.clientID)}
	t.request = queue.Request[*ticket]{Name: ask.Name, Shared: ask.Mode == locks.Shared, Owner: t}

	tab.mu.Lock()
	defer tab.mu.Unlock()
	switch {
	case ask.Steal:
		for _, holder := range tab.table.Steal(&t.request) {
			holder.Owner.send(locks.Event{Type: locks.Ended, Err: locks.ErrStolen})
		}
	case ask.IfAvailable && !tab.table.Grantable(ask.Name, t.request.Shared):
		t.send(locks.Event{Type: locks.Ended, Err: locks.ErrBusy})
	default:
		tab.table.Enqueue(&t.request)
	}
	if t.request.Held() {
		t.grant()
	}
	return t
}

func (tab *client) Query(answer func(locks.Snapshot, error)) {
	tab.mu.Lock()
	defer tab.mu.Unlock()
	held, pending := tab.table.Snapshot()
	snapshot := locks.Snapshot{Held: describe(held), Pending: describe(pending)}
	tab.mu.Later(func() { answer(snapshot, nil) })
}

func describe(requests []*queue.Request[*ticket]) (infos []locks.Info) {
	for _, r := range requests {
		infos = append(infos, r.Owner.info)
	}
	return infos
}

func (t *ticket) Release() {
	t.browser.mu.Lock()
	defer t.browser.mu.Unlock()
	if t.released {
		return
	}
	t.released = true
	t.send(locks.Event{Type: locks.Released})
	for _, next := range t.browser.table.Remove(&t.request) {
		next.Owner.grant()
	}
}

func (t *ticket) grant() {
	t.browser.token++
	t.send(locks.Event{Type: locks.Granted, Token: t.browser.token})
}

func (t *ticket) send(e locks.Event) { t.browser.mu.Later(func() { t.notify(e) }) }
