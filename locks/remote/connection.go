package remote

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/tabonce/tabonce/locks"
	"github.com/tabonce/tabonce/locks/internal/wire"
)

const (
	firstBackoff = 100 * time.Millisecond
	maxBackoff   = 1500 * time.Millisecond
	dialTimeout  = 5 * time.Second
)

var errNoAnswer = errors.New("the arbiter did not answer")

// A connection is one socket to the arbiter. Once the client has moved on to
// another, whatever arrives on the old one is ignored.
type connection struct {
	client *Client
	socket Conn
	dialed time.Time
	scope  string

	opened, welcomed bool

	confirmed   uint64      // frames that the arbiter has confirmed
	unconfirmed []time.Time // when each later frame was sent

	delayedGrants []*ticket // granted while the lease was not known to be valid

	checks     // of other tabs' lifelines
	members    wire.Message
	declaredAt uint64 // the frame whose confirmation shows that all holds are declared
}

// dial replaces the connection, if there is anything to connect for.
func (c *Client) dial() {
	c.disconnect()
	if c.suspended || len(c.tickets) == 0 {
		c.closeLifeline()
		c.setState(Idle)
		return
	}
	c.setState(Connecting)
	c.openLifeline()
	c.conn = &connection{client: c, dialed: time.Now()}
	c.conn.awaited, c.conn.requested = map[string][]func(bool){}, map[string]check{}
	c.conn.socket = c.cfg.Transport.Dial(c.conn)
}

func (c *Client) disconnect() {
	if c.retry != nil {
		c.retry.Stop()
		c.retry = nil
	}
	if c.conn != nil {
		c.conn.socket.Close()
		c.conn = nil
	}
}

// redial replaces a connection that failed. The first try is immediate, or soon
// if that connection did not last.
func (c *Client) redial(cause error) {
	switch {
	case c.state != Connected || c.conn == nil:
	case elapsed(c.conn.dialed) > c.lease.length()/10:
		c.failures = 0
	default:
		c.failures = min(c.failures, 3)
	}
	c.lastErr = cause
	c.failures++
	if c.failures == 1 || len(c.tickets) == 0 {
		c.dial()
		return
	}
	c.disconnect()
	c.setState(Connecting)
	ceiling := min(firstBackoff<<min(c.failures-2, 10), c.lease.length()/5, maxBackoff)
	var retry *time.Timer
	retry = time.AfterFunc(ceiling/2+rand.N(ceiling/2+1), func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		if c.retry == retry {
			c.dial()
		}
	})
	c.retry = retry
}

// checkDial gives up on an attempt that hangs. Later attempts get longer, so
// that a slow network gets through in the end. A holder on a timed lease keeps them short:
// after an outage, it loses its locks unless it reconnects within one lease of the first
// client that does.
func (c *Client) checkDial() {
	if c.state != Connecting || c.conn == nil {
		return
	}
	took := elapsed(c.conn.dialed)
	if took > dialTimeout*time.Duration(min(c.failures+1, 4)) || c.cfg.Browser == nil && took > c.lease.length()/2 && c.has(held) {
		c.redial(errNoAnswer)
	}
}

func (c *Client) has(phase phase) bool {
	for _, t := range c.tickets {
		if t.phase == phase {
			return true
		}
	}
	return false
}

// failWaiters fails every request that is not held. Holds may still be valid, so
// the client goes on trying to connect for them.
func (c *Client) failWaiters(err error) {
	for _, t := range c.tickets.InOrder() {
		if t.phase != held {
			t.end(err)
		}
	}
	c.redial(err)
	if !c.has(held) {
		c.failures = 0
	}
}

func (conn *connection) send(m *wire.Message) {
	conn.unconfirmed = append(conn.unconfirmed, time.Now())
	conn.socket.Send(wire.Append(make([]byte, 0, 16+len(m.Name)+len(m.ClientID)), m))
}

// Opened implements Listener.
func (conn *connection) Opened(scope string) {
	c := conn.client
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.conn != conn {
		return
	}
	conn.opened, conn.scope = true, scope
	c.epoch++
	hello := wire.Message{
		Type: wire.Hello, Version: wire.Timed, Flags: wire.AcrossDevices.If(c.cfg.AcrossDevices),
		Scope: scope, Secret: c.lease.secret, Epoch: c.epoch, ClientID: c.cfg.ClientID,
	}
	if own := &c.lifeline; own.id != "" {
		hello.Version, hello.Secret, hello.Token, hello.Name = wire.WithLifelines, own.id, own.token, own.former
	}
	for _, t := range c.tickets.InOrder() {
		if t.sent {
			hello.IDs = append(hello.IDs, t.id)
		}
	}
	conn.send(&hello)
}

// Received implements Listener.
func (conn *connection) Received(frame []byte) {
	c := conn.client
	c.mu.Lock()
	defer c.mu.Unlock()
	for len(frame) > 0 && c.conn == conn {
		m, rest, err := wire.Next(frame)
		if err != nil {
			c.failWaiters(fmt.Errorf("%w: the server is not an arbiter: %w", locks.ErrUnavailable, err))
			return
		}
		c.receive(&m)
		frame = rest
	}
}

// Closed implements Listener.
func (conn *connection) Closed(err error) {
	c := conn.client
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.conn == conn {
		c.fail(err)
	}
}

// fail ends the connection, and tries again unless err is permanent.
func (c *Client) fail(err error) {
	var permanent permanentError
	switch {
	case !errors.As(err, &permanent), errors.Is(err, ErrNoArbiter) && c.lease.secret != "":
		c.redial(err)
	case errors.Is(err, locks.ErrUnavailable):
		c.failWaiters(err)
	default:
		c.failWaiters(fmt.Errorf("%w: %w", locks.ErrUnavailable, err))
	}
}
