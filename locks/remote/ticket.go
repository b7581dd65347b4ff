package remote

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/tabonce/tabonce/locks"
	"github.com/tabonce/tabonce/locks/internal/transient"
	"github.com/tabonce/tabonce/locks/internal/wire"
)

// phase is where a ticket stands with the arbiter.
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

	phase  phase
	listed bool // sent under this lease, and to be kept on a resume
	token  uint64

	asked   time.Time // of a prompt ticket
	overdue bool

	released bool  // by the user
	told     uint8 // a bit for each type of event delivered
}

// prompt reports whether the caller expects an answer without waiting in line.
func (t *ticket) prompt() bool { return t.answer != nil || t.ask.IfAvailable || t.ask.Steal }

func (c *Client) inOrder() []*ticket {
	tickets := make([]*ticket, 0, len(c.tickets))
	for _, id := range slices.Sorted(maps.Keys(c.tickets)) {
		tickets = append(tickets, c.tickets[id])
	}
	return tickets
}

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
	// Nothing ran under a dropped ticket, so its caller need not outwait an outage.
	if t.phase == dropping && (c.state != Connected || t.overdue) {
		t.tell(locks.Event{Type: locks.Released})
	}
	c.closeUnneededLifeline()
}

// send tells a connected arbiter what the ticket needs of it.
func (t *ticket) send() {
	c := t.client
	switch {
	case c.link == nil || !c.link.welcomed || t.phase == held:
	case t.phase != waiting:
		c.link.send(&wire.Message{Type: wire.Release, ID: t.id, Flags: wire.Held.If(t.phase == releasing)})
	case c.state != Connected:
	case t.answer != nil:
		c.link.send(&wire.Message{Type: wire.Query, ID: t.id})
	default:
		m := t.message(wire.Request)
		if !t.listed {
			if limit := c.lease.terms.Exceeded(&m, c.listed); limit != "" {
				err := fmt.Errorf("%w: %s", locks.ErrLimit, limit)
				if c.lease.terms.Exceeded(&m, 0) == "" { // it is only one too many
					err = transient.Mark(err)
				}
				t.end(err)
				return
			}
			t.list(true)
		}
		c.link.send(&m)
	}
}

func (t *ticket) message(kind wire.Type) wire.Message {
	return wire.Message{Type: kind, ID: t.id, Flags: wire.FlagsOf(t.ask.Options), Name: t.ask.Name, ClientID: t.ask.ClientID}
}

// unlist accepts that the arbiter no longer has a waiting ticket, which will be sent again.
func (t *ticket) unlist(why error) {
	if t.listed && t.ask.Steal { // it may have run, and must not run twice
		t.end(fmt.Errorf("%w: %w", locks.ErrUnavailable, why))
	}
	t.list(false)
}

func (t *ticket) lose(why error) {
	t.tell(locks.Event{Type: locks.Ended, Err: fmt.Errorf("%w: %w", locks.ErrLost, why)})
	t.finish()
}

func (t *ticket) list(listed bool) {
	switch {
	case listed && !t.listed:
		t.client.listed++
	case !listed && t.listed:
		t.client.listed--
	}
	t.listed = listed
}

// grant starts the hold. A grant that may be old, because the lease is not
// known to be good, waits for the next confirmation.
func (t *ticket) grant(token uint64) {
	if t.phase != waiting || !t.listed {
		return
	}
	t.token, t.client.lifeline.token = token, max(token, t.client.lifeline.token)
	if c := t.client; !c.lease.fresh() {
		c.link.withheld = append(c.link.withheld, t)
		return
	}
	t.phase = held
	t.tell(locks.Event{Type: locks.Granted, Token: token})
}

// rob handles a theft, of which the arbiter keeps a record until it is dropped.
func (t *ticket) rob() {
	if t.phase != dropping {
		t.tell(locks.Event{Type: locks.Ended, Err: locks.ErrStolen})
		t.drop()
	}
}

// drop withdraws the ticket from the arbiter, if it ever got there.
func (t *ticket) drop() {
	if !t.listed {
		t.finish()
		return
	}
	t.phase = dropping
	t.list(false)
	t.send()
}

// fail reports err in place of an outcome.
func (t *ticket) fail(err error) {
	switch {
	case t.answer != nil:
		t.client.mu.Later(func() { t.answer(locks.Snapshot{}, err) })
	case t.phase == waiting || t.phase == held:
		t.tell(locks.Event{Type: locks.Ended, Err: err})
	}
}

// end fails a ticket of which the arbiter need hear no more.
func (t *ticket) end(err error) {
	t.fail(err)
	t.finish()
}

func (t *ticket) finish() {
	t.forget()
	if t.released {
		t.tell(locks.Event{Type: locks.Released})
	}
}

func (t *ticket) forget() {
	t.phase = done
	t.list(false)
	delete(t.client.tickets, t.id)
}

func (t *ticket) tell(e locks.Event) {
	if t.told&(1<<e.Type|1<<locks.Released) == 0 {
		t.told |= 1 << e.Type
		t.client.mu.Later(func() { t.notify(e) })
	}
}
