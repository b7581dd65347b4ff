package remote

import (
	"fmt"
	"slices"

	"github.com/tabonce/tabonce/locks"
	"github.com/tabonce/tabonce/locks/internal/transient"
	"github.com/tabonce/tabonce/locks/internal/wire"
)

// receive acts on one message from the arbiter.
func (c *Client) receive(m *wire.Message) {
	switch m.Type {
	case wire.Welcome:
		c.welcome(m)
	case wire.Heard:
		c.confirm(m.Frames)
	case wire.Beat:
		c.conn.send(&wire.Message{Type: wire.Renew})
	case wire.Members:
		c.conn.members = *m
	case wire.Check:
		c.checkLifeline(m.Name, m.Flags.Has(wire.Asleep))
	case wire.Refused:
		err := errorOf(m)
		// A limit refuses only a new lease, so it shows that the old one has ended. A timed client has
		// then lost its locks, as it has when it is forbidden. A tab with a lifeline keeps them.
		if c.cfg.Browser == nil && (m.Code == wire.Forbidden || m.Code == wire.Limit) {
			c.forgetRequests(err, false)
		}
		c.failWaiters(err)
	default:
		// An unknown id is a request that this side has finished with.
		if t := c.tickets[m.ID]; t != nil && !c.awaitChecks(t, m) {
			t.receive(m)
		}
	}
}

func (c *Client) welcome(m *wire.Message) {
	if c.cfg.Browser == nil && m.Secret != c.lease.secret {
		c.forgetRequests(errExpired, false)
	}
	c.lease.secret, c.lease.terms, c.conn.welcomed = m.Secret, m.Terms, true
	switch {
	case c.cfg.Browser == nil:
		c.resume(m.IDs)
	case c.conn.place() == c.lifeline.place:
		for _, t := range c.tickets.InOrder() {
			if t.phase == held && !containsID(m.IDs, t.id) {
				t.lose(errExpired)
			}
		}
		c.resume(m.IDs)
	default:
		c.join(m.IDs)
	}
}

// resume brings the arbiter up to date. It leaves out what the arbiter has, so
// that each connection gets further through a long backlog than the last.
func (c *Client) resume(known []uint64) {
	c.lastErr = nil
	c.setState(Connected)
	for _, t := range c.tickets.InOrder() {
		if !containsID(known, t.id) || t.phase != waiting {
			t.send()
		}
	}
	if c.cfg.Browser != nil {
		c.cfg.Browser.WakeOthers() // their timers may be throttled
		c.sweep()
	}
}

func containsID(ascending []uint64, id uint64) bool {
	_, found := slices.BinarySearch(ascending, id)
	return found
}

func (t *ticket) receive(m *wire.Message) {
	switch {
	case m.Type == wire.Ended && m.Code != wire.Stolen:
		t.end(errorOf(m))
	case t.answer != nil:
		if m.Type == wire.Snapshot {
			snapshot := snapshotOf(m.Entries)
			t.forget()
			t.client.mu.Later(func() { t.answer(snapshot, nil) })
		}
	case m.Type == wire.Granted:
		t.grant(m.Token)
	case m.Type == wire.Ended:
		t.receiveSteal()
	case m.Type == wire.Released:
		t.finish()
	}
}

func errorOf(m *wire.Message) error {
	switch m.Code {
	case wire.Busy:
		return locks.ErrBusy
	case wire.Invalid:
		return fmt.Errorf("%w: %s", locks.ErrInvalid, m.Reason)
	case wire.Limit:
		return transient.Mark(fmt.Errorf("%w: %s", locks.ErrLimit, m.Reason))
	default:
		return fmt.Errorf("%w: %w: %s", locks.ErrUnavailable, ErrRefused, m.Reason)
	}
}

func snapshotOf(entries []wire.Entry) (s locks.Snapshot) {
	for _, e := range entries {
		info := locks.Info{Name: e.Name, Mode: e.Flags.Options().Mode, ClientID: e.ClientID}
		if e.Flags.Has(wire.Held) {
			s.Held = append(s.Held, info)
		} else {
			s.Pending = append(s.Pending, info)
		}
	}
	return s
}
