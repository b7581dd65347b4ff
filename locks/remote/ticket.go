package remote

import (
	"fmt"
	"time"

	"github.com/tabonce/tabonce/locks"
	"github.com/tabonce/tabonce/locks/internal/transient"
	"github.com/tabonce/tabonce/locks/internal/wire"
)

// phase is the state of a ticket.
type phase uint8

const (
	waiting   phase = iota
	held            // granted, and the user has been told
	releasing       // was held; the arbiter has yet to confirm the release
	dropping        // unwanted; the arbiter has yet to confirm that it is gone
	done
)

// A ticket is a request, or a query if it has an answer function. It stays in
// the client's table until the arbiter is known to have no record of it.
type ticket struct {
	client *Client
	id     uint64
	ask    locks.Ask
	notify func(locks.Event)
	answer func(locks.Snapshot, error)

	phase phase
	sent  bool // under this lease, so the arbiter must keep it when the client resumes
	token uint64

	asked   time.Time // when an immediate ticket was submitted
	overdue bool

	released bool  // by the user
	emitted  uint8 // a bit for each type of event delivered
}

// immediate reports whether the caller expects an answer without waiting in line.
func (t *ticket) immediate() bool { return t.answer != nil || t.ask.IfAvailable || t.ask.Steal }

// Release implements locks.Ticket.
func (t *ticket) Release() {
	c := t.client
	c.mu.Lock()
	defer c.mu.Unlock()
	if t.released {
		return
	}
	t.released = true
	switch t.phase {
	case held:
		t.phase = releasing
		t.send()
	case waiting:
		t.drop()
	case done:
		t.finish()
	case releasing, dropping:
	}
	// Nothing ran under a dropped ticket, so its caller need not wait for an outage to end.
	if t.phase == dropping && (c.state != Connected || t.overdue) {
		t.emit(locks.Event{Type: locks.Released})
	}
	c.closeUnneededLifeline()
}

// send sends the message that the ticket's phase calls for, if the client is connected.
func (t *ticket) send() {
	c := t.client
	switch {
	case c.conn == nil || !c.conn.welcomed || t.phase == held:
	case t.phase != waiting:
		c.conn.send(&wire.Message{Type: wire.Release, ID: t.id, Flags: wire.Held.If(t.phase == releasing)})
	case c.state != Connected:
	case t.answer != nil:
		c.conn.send(&wire.Message{Type: wire.Query, ID: t.id})
	default:
		m := t.message(wire.Request)
		if !t.sent {
			if limit := c.lease.terms.Exceeded(&m, c.sent); limit != "" {
				err := fmt.Errorf("%w: %s", locks.ErrLimit, limit)
				if c.lease.terms.Exceeded(&m, 0) == "" { // the limit is on the number of requests, which can fall again
					err = transient.Mark(err)
				}
				t.end(err)
				return
			}
			t.setSent(true)
		}
		c.conn.send(&m)
	}
}

func (t *ticket) message(kind wire.Type) wire.Message {
	return wire.Message{Type: kind, ID: t.id, Flags: wire.FlagsOf(t.ask.Options), Name: t.ask.Name, ClientID: t.ask.ClientID}
}

// markUnsent is for a waiting ticket that the arbiter no longer has. It will be sent again.
func (t *ticket) markUnsent(why error) {
	if t.sent && t.ask.Steal { // it may have run, and must not run twice
		t.end(fmt.Errorf("%w: %w", locks.ErrUnavailable, why))
	}
	t.setSent(false)
}

func (t *ticket) lose(why error) {
	t.emit(locks.Event{Type: locks.Ended, Err: fmt.Errorf("%w: %w", locks.ErrLost, why)})
	t.finish()
}

func (t *ticket) setSent(sent bool) {
	switch {
	case sent && !t.sent:
		t.client.sent++
	case !sent && t.sent:
		t.client.sent--
	}
	t.sent = sent
}

// grant starts the hold. A grant that may be old, because the lease is not
// known to be valid, waits for the next confirmation.
func (t *ticket) grant(token uint64) {
	if t.phase != waiting || !t.sent {
		return
	}
	t.token, t.client.lifeline.token = token, max(token, t.client.lifeline.token)
	if c := t.client; !c.lease.valid() {
		c.conn.delayedGrants = append(c.conn.delayedGrants, t)
		return
	}
	t.phase = held
	t.emit(locks.Event{Type: locks.Granted, Token: token})
}

// receiveSteal ends a hold that was stolen. The arbiter remembers that until the ticket is dropped.
func (t *ticket) receiveSteal() {
	if t.phase != dropping {
		t.emit(locks.Event{Type: locks.Ended, Err: locks.ErrStolen})
		t.drop()
	}
}

// drop withdraws the ticket from the arbiter, if it ever got there.
func (t *ticket) drop() {
	if !t.sent {
		t.finish()
		return
	}
	t.phase = dropping
	t.setSent(false)
	t.send()
}

// fail reports err in place of an outcome.
func (t *ticket) fail(err error) {
	switch {
	case t.answer != nil:
		t.client.mu.Later(func() { t.answer(locks.Snapshot{}, err) })
	case t.phase == waiting || t.phase == held:
		t.emit(locks.Event{Type: locks.Ended, Err: err})
	}
}

// end fails a ticket that needs no further message to the arbiter.
func (t *ticket) end(err error) {
	t.fail(err)
	t.finish()
}

func (t *ticket) finish() {
	t.forget()
	if t.released {
		t.emit(locks.Event{Type: locks.Released})
	}
}

func (t *ticket) forget() {
	t.phase = done
	t.setSent(false)
	delete(t.client.tickets, t.id)
}

func (t *ticket) emit(e locks.Event) {
	if t.emitted&(1<<e.Type|1<<locks.Released) == 0 {
		t.emitted |= 1 << e.Type
		t.client.mu.Later(func() { t.notify(e) })
	}
}
