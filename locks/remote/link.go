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

// A link is one connection. Once the client has moved on to another, whatever
// the old one hears is ignored.
type link struct {
	client *Client
	conn   Conn
	dialed time.Time
	scope  string

	opened, welcomed bool

	heard   uint64      // frames that the arbiter has confirmed
	unheard []time.Time // when each later frame was sent

	withheld []*ticket // granted while the lease was not fresh

	checks   // of other tabs' lifelines
	members  wire.Message
	declared uint64 // the frame whose confirmation shows that all holds are declared
}

// dial replaces the connection, if there is anything to connect for.
func (c *Client) dial() {
	c.hangUp()
	if c.suspended || len(c.tickets) == 0 {
		c.closeLifeline()
		c.setState(Idle)
		return
	}
	c.setState(Connecting)
	c.openLifeline()
	c.link = &link{client: c, dialed: time.Now()}
	c.link.awaited, c.link.requested = map[string][]func(bool){}, map[string]check{}
	c.link.conn = c.cfg.Transport.Dial(c.link)
}

func (c *Client) hangUp() {
	if c.retry != nil {
		c.retry.Stop()
		c.retry = nil
	}
	if c.link != nil {
		c.link.conn.Close()
		c.link = nil
	}
}

// redial replaces a connection that failed. The first try is immediate, or soon
// if that connection did not last.
func (c *Client) redial(cause error) {
	switch {
	case c.state != Connected || c.link == nil:
	case elapsed(c.link.dialed) > c.lease.length()/10:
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
	c.hangUp()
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
// that a slow network gets through in the end. Those of a holder on a timed lease
// do not: once another client is back, it has one lease in which to follow.
func (c *Client) checkDial() {
	if c.state != Connecting || c.link == nil {
		return
	}
	took := elapsed(c.link.dialed)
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

// giveUp fails what waits. Holds may well be good yet, and keep the client trying.
func (c *Client) giveUp(err error) {
	for _, t := range c.inOrder() {
		if t.phase != held {
			t.end(err)
		}
	}
	c.redial(err)
	if !c.has(held) {
		c.failures = 0
	}
}

func (l *link) send(m *wire.Message) {
	l.unheard = append(l.unheard, time.Now())
	l.conn.Send(wire.Append(make([]byte, 0, 16+len(m.Name)+len(m.ClientID)), m))
}

// Opened implements Listener.
func (l *link) Opened(scope string) {
	c := l.client
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.link != l {
		return
	}
	l.opened, l.scope = true, scope
	c.epoch++
	hello := wire.Message{
		Type: wire.Hello, Version: wire.Timed, Flags: wire.AcrossDevices.If(c.cfg.AcrossDevices),
		Scope: scope, Secret: c.lease.secret, Epoch: c.epoch, ClientID: c.cfg.ClientID,
	}
	if line := &c.lifeline; line.id != "" {
		hello.Version, hello.Secret, hello.Token, hello.Name = wire.WithLifelines, line.id, line.token, line.former
	}
	for _, t := range c.inOrder() {
		if t.listed {
			hello.IDs = append(hello.IDs, t.id)
		}
	}
	l.send(&hello)
}

// Received implements Listener.
func (l *link) Received(frame []byte) {
	c := l.client
	c.mu.Lock()
	defer c.mu.Unlock()
	for len(frame) > 0 && c.link == l {
		m, rest, err := wire.Next(frame)
		if err != nil {
			c.giveUp(fmt.Errorf("%w: the server is not an arbiter: %w", locks.ErrUnavailable, err))
			return
		}
		c.receive(&m)
		frame = rest
	}
}

// Closed implements Listener.
func (l *link) Closed(err error) {
	c := l.client
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.link == l {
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
		c.giveUp(err)
	default:
		c.giveUp(fmt.Errorf("%w: %w", locks.ErrUnavailable, err))
	}
}
