// Package remote is the arbiter's client: a locks.Backend whose locks belong to
// a lease that outlives any one connection.
//
// The client reconnects and resumes by itself. While it cannot reach the
// arbiter, queued requests wait, and those that promise a prompt answer
// (IfAvailable, Steal, Query) fail with locks.ErrUnavailable after three
// seconds: "busy" is never a guess.
//
// A client with a Browser keeps its locks for as long as its tab lives. Any
// other has a timed lease. If it cannot renew that, it cancels the contexts of its
// holds before the arbiter could grant those locks to another client. That needs its
// timers to run, so a suspended process learns of a loss only when it wakes.
//
// Programs in a browser get a Client through browser.Open. Others use New with
// a WebSocket.
package remote

import (
	"cmp"
	"errors"
	"fmt"
	"time"

	"github.com/tabonce/tabonce/locks"
	"github.com/tabonce/tabonce/locks/internal/serial"
	"github.com/tabonce/tabonce/locks/internal/tickets"
	"github.com/tabonce/tabonce/locks/internal/wire"
)

// CloseGoodbye is the WebSocket close code that frees a tab's locks at once.
const CloseGoodbye = wire.CloseGoodbye

// ErrRefused means that the arbiter turned this client away: for its origin,
// its user or its version. It comes wrapped in locks.ErrUnavailable.
var ErrRefused = errors.New("the arbiter refused the connection")

// ErrNoArbiter means that the server has no arbiter at the URL. It is final only
// for a client that has never connected: some proxies say 404 during a deployment.
var ErrNoArbiter = errors.New("no arbiter is mounted")

var errClosed = fmt.Errorf("%w: the client is closed", locks.ErrUnavailable)

// Config sets up a Client. Only Transport is required. Callbacks must not block.
type Config struct {
	Transport Transport
	// ClientID stands for this client in snapshots. The default is random.
	ClientID string
	// AcrossDevices asks for the scope of the signed-in user, in place of the
	// scope that the transport names.
	AcrossDevices bool
	// OnState is told of each change of State.
	OnState func(State)
	// Browser, if set, gives the client a lifeline in place of a timed lease.
	// It cannot be used with AcrossDevices.
	Browser Browser
	// WhenAwake, if set, wraps the client's check of its deadlines so that it
	// waits until the page is running. A frozen page receives nothing from its
	// socket, yet some events still run its Go timers.
	WhenAwake func(check func()) func()
}

// State is the condition of the connection.
type State string

// The states.
const (
	Idle       State = "idle" // not connected, and no need to be
	Connecting State = "connecting"
	Connected  State = "connected"
)

// A Client makes one tab's requests to the arbiter. It is safe for concurrent use.
type Client struct {
	cfg Config
	mu  serial.Mutex

	tickets tickets.Table[*ticket]
	lastID  uint64
	sent    int // tickets that count against the arbiter's limit

	lease      lease
	lifeline   lifeline
	watchdog   *time.Timer // runs while there are tickets
	onWatchdog func()      // checkDeadlines, perhaps wrapped by Config.WhenAwake

	state    State
	conn     *connection // open, or being dialled
	retry    *time.Timer // runs between attempts
	epoch    uint64
	failures int
	lastErr  error // why the last connection ended

	suspended, frozen, closed bool
}

// New returns a Client that connects on first use.
func New(cfg Config) *Client {
	cfg.ClientID = cmp.Or(cfg.ClientID, wire.NewClientID())
	c := &Client{cfg: cfg, tickets: tickets.Table[*ticket]{}, state: Idle}
	c.lifeline.probes, c.lifeline.goneSince = map[string]time.Time{}, map[string]time.Time{}
	c.onWatchdog = c.checkDeadlines
	if cfg.WhenAwake != nil {
		c.onWatchdog = cfg.WhenAwake(c.checkDeadlines)
	}
	return c
}

// Kind implements locks.Backend.
func (c *Client) Kind() locks.Kind {
	if c.cfg.AcrossDevices {
		return locks.Devices
	}
	return locks.Server
}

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
	if c.add(t); t.immediate() {
		t.asked = time.Now()
	}
	switch {
	case c.closed:
		t.end(errClosed)
	case c.state == Connected:
		t.send()
	case c.state == Idle:
		c.dial()
	}
	c.startWatchdog()
}

func (c *Client) add(t *ticket) {
	c.lastID++
	t.id = c.lastID
	c.tickets[t.id] = t
}

// State returns the condition of the connection.
func (c *Client) State() State {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.state
}

// Wake checks the lease and reconnects if need be, without waiting for timers that may be
// throttled. Call it on any sign that the network is back.
func (c *Client) Wake() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.checkLease()
	c.closeUnneededLifeline()
	switch {
	case c.state == Connected:
		if c.sent > 0 && c.cfg.Browser != nil { // the answer says which lifelines to check
			c.conn.send(&wire.Message{Type: wire.Renew})
		}
	case c.conn == nil || elapsed(c.conn.dialed) > c.lease.length()/8:
		c.dial()
	}
}

// Probed tells the client that another tab is waiting for it. Unlike Wake, it lets
// a slow attempt to connect go on.
func (c *Client) Probed() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.checkDial()
	c.checkLease()
	if c.closeUnneededLifeline(); c.conn == nil {
		c.dial()
	}
}

// SetFrozen tells the client that its page is about to stop running, or runs again.
func (c *Client) SetFrozen(frozen bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.frozen = frozen
	c.closeUnneededLifeline()
}

// Reconnect drops the connection and resumes on a new one. If the transport
// then names another scope, waiters queue in that scope, and holds move there
// if the client has a lifeline and are lost if not.
func (c *Client) Reconnect() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.dial()
}

// Suspend gives up every hold, as a page must when it is left. Waiting
// requests leave the queue, and join it again after Resume.
func (c *Client) Suspend() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.leave("the page was left")
}

// Resume undoes Suspend.
func (c *Client) Resume() {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.suspended && !c.closed {
		c.suspended = false
		c.dial()
	}
}

// Close frees the client's locks at once, and fails its other requests.
func (c *Client) Close() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.closed = true
	c.leave("the client was closed")
	for _, t := range c.tickets.InOrder() {
		t.end(errClosed)
	}
}

func (c *Client) leave(why string) {
	c.suspended = true
	c.endLease(errors.New(why), c.cfg.Browser != nil || c.state == Connected && c.lease.valid())
	c.setState(Idle)
}

// endLease gives up the lease and its lifeline. Unless the lease was valid to the
// end, holds whose release is unconfirmed count as lost.
func (c *Client) endLease(why error, valid bool) {
	if c.conn != nil && c.conn.opened {
		c.conn.send(&wire.Message{Type: wire.Goodbye})
	}
	c.forgetRequests(why, valid)
	c.disconnect()
	c.closeLifeline()
}

func (c *Client) setState(state State) {
	if state != c.state && c.cfg.OnState != nil {
		c.mu.Later(func() { c.cfg.OnState(state) })
	}
	c.state = state
}
