//go:build !js

package testbed

import (
	"net/http"
	"sync"

	"github.com/stretchr/testify/require"

	"github.com/tabonce/tabonce/locks"
	"github.com/tabonce/tabonce/locks/internal/serial"
	"github.com/tabonce/tabonce/locks/internal/wire"
	"github.com/tabonce/tabonce/locks/remote"
)

const (
	url = "ws://app.test/tabonce/ws"
	// Scope is the browser that tabs belong to unless a test says otherwise.
	Scope = "one browser"
)

// A Tab is a real client on a Network of its own.
type Tab struct {
	*locks.Manager
	*Network
	Client *remote.Client

	// These are read at each dial.
	Scope  string
	Header http.Header
	// Tap, if set, sees each message that the client sends or is about to get.
	Tap func(wire.Message)

	browser *browser // nil without a lifeline

	events  serial.Mutex
	blocked bool
	backlog []func()
}

// Tab opens a tab with no lifeline, which connects on first use.
func (b *Cluster) Tab() *Tab { return b.TabWith(remote.Config{}) }

// TabWith is Tab with a configuration, whose Transport it sets.
func (b *Cluster) TabWith(cfg remote.Config) *Tab {
	t := &Tab{Network: b.Network(), Scope: Scope, Header: http.Header{}}
	cfg.Transport = t
	t.Client = remote.New(cfg)
	t.Manager = locks.New(t.Client)
	b.Cleanup(t.Client.Close)
	return t
}

// Block stops the tab hearing of anything, while its socket goes on answering
// pings: as with a page whose main thread is busy. Its timers still run.
func (t *Tab) Block() {
	t.events.Lock()
	defer t.events.Unlock()
	t.blocked = true
}

// Unblock delivers what happened since Block.
func (t *Tab) Unblock() {
	t.events.Lock()
	defer t.events.Unlock()
	for _, event := range t.backlog {
		t.events.Later(event)
	}
	t.blocked, t.backlog = false, nil
}

// HasLifeline reports whether the tab belongs to a Profile.
func (t *Tab) HasLifeline() bool { return t.browser != nil }

// Die blocks the tab for good, and closes its lifeline. Its socket is left as it is.
func (t *Tab) Die() {
	if t.Block(); t.browser != nil {
		t.browser.CloseLifeline()
	}
}

// Post runs event in the tab, now or once it is unblocked.
func (t *Tab) Post(event func()) {
	t.events.Lock()
	defer t.events.Unlock()
	if t.blocked {
		t.backlog = append(t.backlog, event)
	} else {
		t.events.Later(event)
	}
}

// Dial implements remote.Transport.
func (t *Tab) Dial(to remote.Listener) remote.Conn {
	transport := remote.WebSocket{URL: url, Scope: t.Scope, Header: t.Header.Clone(), HTTPClient: &http.Client{Transport: t.Network}}
	if t.browser != nil {
		transport.Scope = t.browser.dialScope()
	}
	return conn{transport.Dial(listener{t, to}), t}
}

func (t *Tab) tap(frame []byte) {
	if t.Tap != nil {
		for _, m := range messages(frame) {
			t.Tap(m)
		}
	}
}

type conn struct {
	remote.Conn
	tab *Tab
}

func (c conn) Send(frame []byte) {
	c.tab.tap(frame)
	c.Conn.Send(frame)
}

type listener struct {
	tab *Tab
	to  remote.Listener
}

func (l listener) Opened(scope string) { l.tab.Post(func() { l.to.Opened(scope) }) }
func (l listener) Closed(err error)    { l.tab.Post(func() { l.to.Closed(err) }) }

func (l listener) Received(frame []byte) {
	l.tab.Post(func() {
		l.tab.tap(frame)
		l.to.Received(frame)
	})
}

// Snapshot is Query, for when it must succeed.
func (t *Tab) Snapshot() locks.Snapshot {
	t.cluster.Helper()
	snapshot, err := t.Query(t.cluster.Context())
	require.NoError(t.cluster, err)
	return snapshot
}

// A Request is a request like one from JavaScript: it holds until it is released,
// doubted or not.
type Request struct {
	locks.Ticket

	mu     sync.Mutex
	events map[locks.EventType]locks.Event
}

// Enqueue makes a request and returns at once.
func (t *Tab) Enqueue(name string, opts locks.Options) *Request {
	c := &Request{events: map[locks.EventType]locks.Event{}}
	c.Ticket = t.Client.Enqueue(locks.Ask{Name: name, Options: opts}, func(e locks.Event) {
		c.mu.Lock()
		defer c.mu.Unlock()
		if _, repeated := c.events[e.Type]; repeated {
			t.cluster.Errorf("event %d came twice", e.Type)
		}
		c.events[e.Type] = e
	})
	return c
}

// Ask makes a request, and allows time for the answer.
func (t *Tab) Ask(name string, opts locks.Options) *Request {
	defer t.cluster.PassRoundTrips()
	return t.Enqueue(name, opts)
}

// Hold asks for a lock that must be free.
func (t *Tab) Hold(name string) *Request {
	t.cluster.Helper()
	c := t.Ask(name, locks.Options{})
	require.True(t.cluster, c.Holds(), "not granted: %v", c.Err())
	return c
}

// Await asks for a lock that must be taken.
func (t *Tab) Await(name string) *Request {
	t.cluster.Helper()
	c := t.Ask(name, locks.Options{})
	require.True(t.cluster, c.Waits(), "not waiting: %v", c.Err())
	return c
}

func (c *Request) event(kind locks.EventType) (e locks.Event, seen bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	e, seen = c.events[kind]
	return e, seen
}

func (c *Request) saw(kind locks.EventType) bool {
	_, seen := c.event(kind)
	return seen
}

// Waits reports that the request has had no answer.
func (c *Request) Waits() bool { return !c.saw(locks.Granted) && !c.Ended() && !c.Released() }

// Holds reports that the lock was granted, and neither taken nor given back.
func (c *Request) Holds() bool { return c.saw(locks.Granted) && !c.Ended() && !c.Released() }

// Doubted reports that a Go function's context would have been cancelled.
func (c *Request) Doubted() bool { return c.saw(locks.Doubted) }

// Ended reports that the request was refused, or its lock taken.
func (c *Request) Ended() bool { return c.saw(locks.Ended) }

// Released reports that a release was confirmed.
func (c *Request) Released() bool { return c.saw(locks.Released) }

// Err is why the request ended.
func (c *Request) Err() error {
	e, _ := c.event(locks.Ended)
	return e.Err
}

// Token is that of the grant, or zero.
func (c *Request) Token() uint64 {
	e, _ := c.event(locks.Granted)
	return e.Token
}
