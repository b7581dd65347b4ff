package remote

import (
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/tabonce/tabonce/locks/internal/transient"
	"github.com/tabonce/tabonce/locks/internal/wire"
)

var (
	errLifelineLost   = errors.New("the browser closed this tab's lifeline, as it does when site data is cleared")
	errLifelineClosed = errors.New("the arbiter could not be reached")
	errStoreChanged   = errors.New("the arbiter's store has changed")
	errOtherStore     = errors.New("another tab of this browser is on another lock store: " +
		"the arbiter has lost its data, or its replicas do not share a store")
)

// A lifeline is the client's side of the lifeline that its Browser keeps open.
type lifeline struct {
	id         string // empty while it is closed
	registered bool   // the roster has a place for it, so other tabs may be waiting for this one
	place      string // where the tab may make requests; empty until all live tabs are there

	former string // this tab's previous registered lifeline, whose goodbye may have been lost
	token  uint64 // the highest token granted; a new store's tokens must be higher still

	probes map[string]time.Time // when each running probe began, by lifeline
	// goneSince records when a lifeline was first found gone although its socket still answers pings.
	goneSince map[string]time.Time
	// maybeCopied is a lifeline that has a lease but was never on the roster, which suggests
	// a copy of this profile. That may be stale, so the scope changes only if it is seen again.
	maybeCopied string
}

func (conn *connection) place() string { return conn.members.Store + " " + conn.scope }

// LoseLifeline reports that the browser closed the lifeline by force. Holds are
// lost, and waiters queue again.
func (c *Client) LoseLifeline() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.endLease(errLifelineLost, false)
	c.redial(errLifelineLost)
}

func (c *Client) openLifeline() {
	if c.cfg.Browser != nil && c.lifeline.id == "" {
		c.lifeline.id = wire.NewLifelineID()
		c.cfg.Browser.OpenLifeline(c.lifeline.id)
	}
}

func (c *Client) closeLifeline() {
	if own := &c.lifeline; own.id != "" {
		c.cfg.Browser.CloseLifeline()
		if own.registered {
			own.former = own.id
		}
		if own.place != "" { // else two tabs that both fail to join would wake each other for ever
			c.cfg.Browser.WakeOthers()
		}
		own.id, own.registered, own.place = "", false, ""
	}
}

// closeUnneededLifeline keeps a tab from holding up the others when it has no
// callback running and is cut off, or has no requests and is being frozen.
func (c *Client) closeUnneededLifeline() {
	cutOff := c.lease.cutOff()
	if c.lifeline.registered && (cutOff || c.frozen && !c.has(waiting)) && !c.has(held) {
		c.endLease(errLifelineClosed, true)
		c.dial()
	}
}

// join is for a connection to another store or scope than before. The tab makes no request
// there until every live tab of the browser has declared its holds there too, so even
// an empty store cannot grant a lock that is held.
func (c *Client) join(known []uint64) {
	conn, frames := c.conn, len(c.conn.unconfirmed)
	c.lifeline.place = ""
	for _, t := range c.tickets.InOrder() {
		switch {
		case t.phase == waiting:
			// The request gets a new id, so that an old grant cannot be mistaken for its answer.
			if t.markUnsent(errStoreChanged); t.phase == waiting {
				delete(c.tickets, t.id)
				c.add(t)
			}
		case t.phase != held:
			t.send()
		case !containsID(known, t.id):
			declaration := t.message(wire.Declare)
			conn.send(&declaration)
		}
	}
	for _, id := range known {
		if c.tickets[id] == nil {
			conn.send(&wire.Message{Type: wire.Release, ID: id})
		}
	}
	if len(conn.unconfirmed) == frames {
		c.register()
		return
	}
	conn.send(&wire.Message{Type: wire.Renew})
	conn.declaredAt = conn.confirmed + uint64(len(conn.unconfirmed))
}

// register tells the other tabs where this one is. Each tab writes its roster entry before it
// reads the roster, so of two tabs that reach different places, at least one sees the other.
func (c *Client) register() {
	conn, place := c.conn, c.conn.place()
	c.lifeline.registered = true
	c.cfg.Browser.Register(place, conn.withRoster(func(roster map[string]string) {
		var elsewhere []string
		for id, other := range roster {
			if other != "" && other != place {
				elsewhere = append(elsewhere, id)
			}
		}
		cause := errOtherStore
		for _, id := range elsewhere {
			if strings.HasPrefix(roster[id], wire.LocalPlace) {
				cause = Permanent(transient.Mark(wire.ErrOtherFallback))
				c.lastErr = cause
				break
			}
			if !strings.HasPrefix(roster[id], conn.members.Store) {
				c.lastErr = cause
				conn.send(&wire.Message{Type: wire.OtherStore})
			}
		}
		conn.probeAll(elsewhere, func(gone bool) {
			if gone {
				c.lifeline.place = place
				if c.resume(nil); !c.has(waiting) {
					// After a power cut, the arbiter keeps timed clients out until a request
					// or a query shows that every tab has declared its holds.
					c.lastID++
					conn.send(&wire.Message{Type: wire.Query, ID: c.lastID})
				}
				return
			}
			// A live tab is on another store or scope, so try again: either that tab moves here, or the
			// next connection reaches its store.
			if !c.has(held) {
				c.endLease(cause, true)
			}
			c.fail(cause)
		})
	}))
}

// withRoster wraps use as a callback for the Browser.
func (conn *connection) withRoster(use func(roster map[string]string)) func(map[string]string, error) {
	return func(roster map[string]string, err error) {
		c := conn.client
		c.mu.Lock()
		defer c.mu.Unlock()
		switch {
		case c.conn != conn:
		case err != nil:
			c.redial(err)
		default:
			use(roster)
		}
	}
}

// sweep deletes the lifelines of dead tabs. Those that have leases stay on the
// roster, since only a lifeline that is there may be reported gone.
func (c *Client) sweep() {
	conn := c.conn
	c.cfg.Browser.Roster(conn.withRoster(func(roster map[string]string) {
		c.leaveCopiedScope(conn.offRoster(roster))
		for _, member := range conn.members.Entries {
			delete(roster, member.Name)
		}
		for id := range roster {
			conn.probe(id, func(gone bool) {
				if gone {
					c.cfg.Browser.Unregister(id)
				}
			})
		}
	}))
}

// offRoster lists the leases with requests whose lifelines are not on the roster.
func (conn *connection) offRoster(roster map[string]string) (ids []string) {
	for _, member := range conn.members.Entries {
		if _, ours := roster[member.Name]; !ours && member.Flags.Has(wire.Held) && member.Name != conn.client.lifeline.id {
			ids = append(ids, member.Name)
		}
	}
	return ids
}

// leaveCopiedScope handles leases whose lifelines this profile has never had. A
// copy of the profile has the same scope, and neither can tell whether the
// other's tabs are alive, so this one moves to a new scope.
func (c *Client) leaveCopiedScope(offRoster []string) {
	c.conn.probeAll(offRoster, func(gone bool) {
		switch {
		case len(offRoster) == 0:
		case !gone: // a live tab of this profile has yet to put itself back on a deleted roster
		case slices.Contains(offRoster, c.lifeline.maybeCopied):
			c.changeScope()
		default:
			// The lease may have ended, and been swept, since the arbiter listed it.
			c.lifeline.maybeCopied = offRoster[0]
			c.dial()
		}
	})
}

func (c *Client) changeScope() {
	c.lifeline.maybeCopied = ""
	clear(c.lifeline.goneSince)
	c.cfg.Browser.ChangeScope()
}
