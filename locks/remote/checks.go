package remote

import (
	"slices"
	"time"

	"github.com/tabonce/tabonce/locks/internal/wire"
)

// checkTimeout is how long an answer waits for a check. A tab that takes longer
// to respond to a probe is blocked or frozen, and so alive.
const checkTimeout = time.Second

// checks are the probes of other tabs' lifelines that a connection is waiting for.
type checks struct {
	awaited   map[string][]func(gone bool) // who wants the result of each probe
	requested map[string]check             // the checks that the arbiter has asked for
	answers   []wire.Message               // "busy" answers and snapshots, held back until those checks end
}

type check struct {
	began  time.Time // when its probe began
	asleep bool      // that tab's browser still answers the arbiter's pings, so answers need not wait
}

// probe calls then under the client's lock, unless the connection has ended.
func (conn *connection) probe(id string, then func(gone bool)) {
	c := conn.client
	conn.awaited[id] = append(conn.awaited[id], then)
	if _, underWay := c.lifeline.probes[id]; underWay {
		return
	}
	c.lifeline.probes[id] = time.Now()
	c.cfg.Browser.Probe(id, func(gone bool) {
		c.mu.Lock()
		defer c.mu.Unlock()
		delete(c.lifeline.probes, id)
		if conn := c.conn; conn != nil {
			waiters := conn.awaited[id]
			delete(conn.awaited, id)
			for _, then := range waiters {
				if c.conn == conn {
					then(gone)
				}
			}
		}
	})
}

// probeAll calls then once, when one lifeline is found alive or all are found gone.
func (conn *connection) probeAll(ids []string, then func(gone bool)) {
	left := len(ids)
	if left == 0 {
		then(true)
	}
	for _, id := range ids {
		conn.probe(id, func(gone bool) {
			switch left--; {
			case left < 0:
			case !gone:
				left = 0
				then(false)
			case left == 0:
				then(true)
			}
		})
	}
}

// checkLifeline probes a tab that the arbiter has lost touch with, and reports back if it is gone.
func (c *Client) checkLifeline(id string, asleep bool) {
	conn := c.conn
	request, underWay := conn.requested[id]
	if !underWay && c.cfg.Browser != nil {
		conn.probe(id, func(gone bool) {
			if gone {
				c.cfg.Browser.Roster(conn.withRoster(func(roster map[string]string) { c.reportGone(id, roster) }))
				return
			}
			delete(conn.requested, id)
			c.deliverAnswers()
		})
		request.began = c.lifeline.probes[id]
	}
	request.asleep = asleep
	conn.requested[id] = request
}

func (c *Client) reportGone(id string, roster map[string]string) {
	conn := c.conn
	asleep := conn.requested[id].asleep
	delete(conn.requested, id)
	switch _, ours := roster[id]; {
	case ours && asleep && c.outlivesLifeline(id):
		// Its socket has outlived its lifeline, so the arbiter will not end its lease.
		// It is a worker in WebKit's back/forward cache, or lives in a copy of this profile.
		c.changeScope()
	case ours:
		if !asleep {
			delete(c.lifeline.goneSince, id)
		}
		conn.send(&wire.Message{Type: wire.Gone, Name: id})
		c.takeAnswers(func(t *ticket, _ *wire.Message) { t.send() })
	case slices.Contains(conn.offRoster(roster), id):
		c.sweep()
		c.deliverAnswers()
	default:
		c.dial() // the next Members shows whether its lease has ended, or it belongs to a copy of this profile
	}
}

// outlivesLifeline reports whether a lifeline has been gone for longer than the arbiter
// takes to notice a socket that has fallen silent.
func (c *Client) outlivesLifeline(id string) bool {
	if _, known := c.lifeline.goneSince[id]; !known {
		c.lifeline.goneSince[id] = time.Now()
	}
	return elapsed(c.lifeline.goneSince[id]) > c.lease.length()*2/3
}

// awaitChecks holds back a "busy" or a snapshot that a check may prove out of date.
func (c *Client) awaitChecks(t *ticket, m *wire.Message) bool {
	if t.phase != waiting || m.Type != wire.Snapshot && m.Code != wire.Busy || !c.conn.checking() {
		return false
	}
	t.setSent(false)
	c.conn.answers = append(c.conn.answers, *m)
	return true
}

func (conn *connection) checking() bool {
	for _, request := range conn.requested {
		if !request.asleep && elapsed(request.began) < checkTimeout {
			return true
		}
	}
	return false
}

func (c *Client) deliverAnswers() {
	if c.conn != nil && !c.conn.checking() {
		c.takeAnswers((*ticket).receive)
	}
}

func (c *Client) takeAnswers(use func(*ticket, *wire.Message)) {
	answers := c.conn.answers
	c.conn.answers = nil
	for i := range answers {
		if t := c.tickets[answers[i].ID]; t != nil && t.phase == waiting {
			use(t, &answers[i])
		}
	}
}
