// Package local is a locks.Backend that needs no server. The tabs of a browser
// append their requests to one log in its storage, and each works out the same
// grants by replaying it. A write depends on no read, so a tab that is frozen or
// dies in the middle of one holds nobody up.
//
// A lock is taken from a tab only by a steal, or once its lifeline is gone.
//
// # Stored format
//
// The log's entries have growing numbers as keys. Under the key "generation" is a
// random id that is new after each deletion of the database. An entry is a version byte
// (1), the time in Unix microseconds, and ops. Each has a kind byte, a lifeline
// and a request's id, encoded as in the wire protocol, and then:
//
//	1  a snapshot begins             the last token
//	2  a request was made            flags, name, client id, token
//	3  a request was released
//	4  a query was made
//	5  that lifeline is gone
//	6  a request holds               flags, name, client id, token
//	7  a request's lock was stolen   flags, name, client id, token
//
// A snapshot replaces the entry that it was taken at, and those before it are deleted.
//
// A worker's lifeline id has the extra byte "w".
package local

import (
	"cmp"
	"errors"
	"fmt"
	"time"

	"github.com/tabonce/tabonce/locks"
	"github.com/tabonce/tabonce/locks/internal/serial"
	"github.com/tabonce/tabonce/locks/internal/tickets"
	"github.com/tabonce/tabonce/locks/internal/transient"
	"github.com/tabonce/tabonce/locks/internal/wire"
)

var errPageLeft = errors.New("the page was left")

var errLifelineLost = errors.New("the browser closed this tab's connection to IndexedDB, as it does when site data is cleared")

// A Client makes one tab's requests. It is safe for concurrent use.
type Client struct {
	browser  Browser
	clientID string
	mu       serial.Mutex

	tickets tickets.Table[*ticket]
	lastID  uint64
	session *session // nil while the lifeline is closed

	failures          int // of storage, in a row
	suspended, frozen bool
}

// New returns a Client that opens its lifeline on first use. The client id stands
// for it in snapshots, and is random if empty.
func New(browser Browser, clientID string) *Client {
	return &Client{browser: browser, clientID: cmp.Or(clientID, wire.NewClientID()), tickets: tickets.Table[*ticket]{}}
}

// Kind implements locks.Backend.
func (*Client) Kind() locks.Kind { return locks.Local }

// Enqueue implements locks.Backend.
func (c *Client) Enqueue(ask locks.Ask, notify func(locks.Event)) locks.Ticket {
	t := &ticket{client: c, ask: ask, notify: notify}
	c.submit(t)
	return t
}

// Query implements locks.Backend.
func (c *Client) Query(answer func(locks.Snapshot, error)) {
	c.submit(&ticket{client: c, answer: answer})
}

func (c *Client) submit(t *ticket) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.lastID++
	t.id = c.lastID
	c.tickets[t.id] = t
	if s := c.session; s != nil && s.active {
		t.log()
	}
	if s := c.session; s != nil && (s.active || s.joining) {
		s.sync()
	}
	c.open()
}

func (c *Client) has(phase phase) bool {
	for _, t := range c.tickets {
		if t.phase == phase {
			return true
		}
	}
	return false
}

// Suspend gives up every hold, as a page must when it is left. Waiting requests
// leave the queue, and join it again after Resume.
func (c *Client) Suspend() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.suspended = true
	c.close(errPageLeft)
}

// SuspendWhenIdle is Suspend, as soon as no callback is running.
func (c *Client) SuspendWhenIdle() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.suspended = true
	c.closeIfIdle()
}

// Resume undoes Suspend.
func (c *Client) Resume() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.suspended = false
	c.open()
}

// LoseLifeline reports that the browser closed the lifeline by force. Holds are
// lost, and waiters queue again.
func (c *Client) LoseLifeline() {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.failures++; c.failures >= maxTries && c.session != nil {
		c.session.fail(transient.Mark(errLifelineLost))
	}
	c.close(errLifelineLost)
	time.AfterFunc(retryPause, func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		c.open()
	})
}

// SetFrozen tells the client that its page is about to stop running, or runs again.
func (c *Client) SetFrozen(frozen bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	changed := c.frozen != frozen
	c.frozen = frozen
	if c.closeIfIdle(); changed && c.session != nil {
		c.session.sync()
	}
	c.open()
}

// Wake has the client read the log, which may have been deleted.
func (c *Client) Wake() {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.session != nil {
		c.session.sync()
	}
}

// closeIfIdle closes the lifeline of a page that is frozen or being left, once it holds
// nothing. A frozen page is not told that its transaction has ended, so a release
// written to the log would wake no waiter.
func (c *Client) closeIfIdle() {
	if (c.suspended || c.frozen && (c.has(releasing) || !c.has(waiting))) && !c.has(held) {
		if s := c.session; s != nil && c.frozen {
			// Log that this tab is gone: if it froze while answering a probe, no later probe finishes until it thaws.
			goodbye := encode(uint64(time.Now().UnixMicro()), []op{{kind: gone, tab: s.id}})
			c.browser.Sync(Write{Generation: s.generation, Cursor: s.cursor, Entry: goodbye}, func(Tail, error) {})
		}
		c.close(errPageLeft)
	}
}

func (c *Client) open() {
	if c.session == nil && !c.suspended && !c.frozen && len(c.tickets) > 0 {
		c.session = newSession(c)
		c.browser.OpenLifeline(c.session.id)
		c.session.sync()
	}
}

// close closes the lifeline, which withdraws every request in the log.
func (c *Client) close(why error) {
	if c.session == nil {
		return
	}
	for tab := range c.session.pingedBy {
		c.session.send(tab, message{kind: goodbyeMessage}) // saves that tab a slow probe
	}
	c.session = nil
	c.browser.CloseLifeline()
	for _, t := range c.tickets.InOrder() {
		switch {
		case t.phase == releasing:
			t.finish()
		case t.phase == held:
			t.end(fmt.Errorf("%w: %w", locks.ErrLost, why))
		case t.logged && t.ask.Steal: // it may have run, and must not run twice
			t.end(fmt.Errorf("%w: %w", locks.ErrUnavailable, why))
		}
		t.logged = false
	}
}
