package local

import (
	"cmp"

	"github.com/tabonce/tabonce/locks"
	"github.com/tabonce/tabonce/locks/internal/wire"
)

type phase uint8

const (
	waiting phase = iota
	held
	releasing // its release has yet to reach the log
	done
)

// A ticket is a request, or a query if it has an answer function.
type ticket struct {
	client *Client
	id     uint64
	ask    locks.Ask
	notify func(locks.Event)
	answer func(locks.Snapshot, error)

	phase  phase
	logged bool // the log has it, or is about to
	token  uint64

	released, ended bool // by the user, and by the back end
}

func (t *ticket) op(kind opKind) op {
	c := t.client
	return op{
		kind: kind, tab: c.session.id, id: t.id, token: t.token,
		flags: wire.FlagsOf(t.ask.Options), name: t.ask.Name, clientID: cmp.Or(t.ask.ClientID, c.clientID),
	}
}

// log adds a waiting ticket to the next write.
func (t *ticket) log() {
	kind := requested
	if t.answer != nil {
		kind = queried
	}
	t.logged = true
	t.client.session.add(t.op(kind))
}

// Release implements locks.Ticket.
func (t *ticket) Release() {
	c := t.client
	c.mu.Lock()
	defer c.mu.Unlock()
	if t.released {
		return
	}
	if t.released = true; t.phase == done {
		t.emit(locks.Event{Type: locks.Released})
		return
	}
	if t.phase != releasing {
		t.withdraw()
	}
	if c.closeIfIdle(); c.session != nil && len(c.session.unwritten) > 0 {
		c.session.sync()
	}
}

func (t *ticket) withdraw() {
	if !t.logged {
		t.finish()
		return
	}
	t.phase = releasing
	t.client.session.add(t.op(released))
}

func (t *ticket) grant(token uint64) {
	if t.phase == waiting && t.logged {
		t.phase, t.token = held, token
		t.client.session.startPolling() // a message that the lock was stolen may be lost
		t.emit(locks.Event{Type: locks.Granted, Token: token})
	}
}

// fail reports err in place of an outcome.
func (t *ticket) fail(err error) {
	switch {
	case t.ended:
	case t.answer != nil:
		t.client.mu.Later(func() { t.answer(locks.Snapshot{}, err) })
	default:
		t.emit(locks.Event{Type: locks.Ended, Err: err})
	}
	t.ended = true
}

// end fails a ticket that the log does not have.
func (t *ticket) end(err error) {
	t.fail(err)
	t.finish()
}

func (t *ticket) finish() {
	t.phase = done
	delete(t.client.tickets, t.id)
	if t.released {
		t.emit(locks.Event{Type: locks.Released})
	}
}

func (t *ticket) emit(e locks.Event) { t.client.mu.Later(func() { t.notify(e) }) }
