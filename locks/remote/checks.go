package remote

import (
	"slices"
	"time"

	"github.com/tabonce/tabonce/locks/internal/wire"
)

// checkPatience is how long an answer waits for a check. A tab that takes longer
// to respond to a probe is blocked or frozen, and so alive.
const checkPatience = time.Second

// checks are a connection's inquiries into other tabs' lifelines.
type checks struct {
	awaited   map[string][]func(gone bool) // who wants the result of each probe
	requested map[string]check             // by the arbiter
	answers   []wire.Message               // held back until those have ended
}

type check struct {
	began  time.Time // its probe
	asleep bool      // the arbiter still hears that tab's browser, so answers need not wait
}

// probe calls then under the client's lock, unless the connection has ended.
func (l *link) probe(id string, then func(gone bool)) {
	c := l.client
	l.awaited[id] = append(l.awaited[id], then)
	if _, underWay := c.lifeline.probes[id]; underWay {
		return
	}
	c.lifeline.probes[id] = time.Now()
	c.cfg.Browser.Probe(id, func(gone bool) {
		c.mu.Lock()
		defer c.mu.Unlock()
		delete(c.lifeline.probes, id)
		if l := c.link; l != nil {
			waiters := l.awaited[id]
			delete(l.awaited, id)
			for _, then := range waiters {
				if c.link == l {
					then(gone)
				}
			}
		}
	})
}

// probeAll calls then once, when one lifeline is found alive or all are found gone.
func (l *link) probeAll(ids []string, then func(gone bool)) {
	left := len(ids)
	if left == 0 {
		then(true)
	}
	for _, id := range ids {
		l.probe(id, func(gone bool) {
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

// checkLifeline tells the arbiter if a tab that it suspects is gone.
func (c *Client) checkLifeline(id string, asleep bool) {
	l := c.link
	request, underWay := l.requested[id]
	if !underWay && c.cfg.Browser != nil {
		l.probe(id, func(gone bool) {
			if gone {
				c.cfg.Browser.Roster(l.withRoster(func(roster map[string]string) { c.reportGone(id, roster) }))
				return
			}
			delete(l.requested, id)
			c.deliverAnswers()
		})
		request.began = c.lifeline.probes[id]
	}
	request.asleep = asleep
	l.requested[id] = request
}

func (c *Client) reportGone(id string, roster map[string]string) {
	l := c.link
	asleep := l.requested[id].asleep
	delete(l.requested, id)
	switch _, ours := roster[id]; {
	case ours && asleep && c.lifeline.unprovable == id:
		// Its socket has outlived its lifeline, so the arbiter will not end its lease.
		// It is a worker in WebKit's back/forward cache, or lives in a copy of this profile.
		c.changeScope()
	case ours:
		if asleep {
			c.lifeline.unprovable = id
		}
		l.send(&wire.Message{Type: wire.Gone, Name: id})
		c.takeAnswers(func(t *ticket, _ *wire.Message) { t.send() })
	case slices.Contains(l.strangers(roster), id):
		c.sweep()
		c.deliverAnswers()
	default:
		c.dial() // the next Members shows whether its lease has ended, or it is a stranger
	}
}

// awaitChecks holds back a "busy" or a snapshot that a check may prove out of date.
func (c *Client) awaitChecks(t *ticket, m *wire.Message) bool {
	if t.phase != waiting || m.Type != wire.Snapshot && m.Code != wire.Busy || !c.link.checking() {
		return false
	}
	t.list(false)
	c.link.answers = append(c.link.answers, *m)
	return true
}

func (l *link) checking() bool {
	for _, request := range l.requested {
		if !request.asleep && elapsed(request.began) < checkPatience {
			return true
		}
	}
	return false
}

func (c *Client) deliverAnswers() {
	if c.link != nil && !c.link.checking() {
		c.takeAnswers((*ticket).receive)
	}
}

func (c *Client) takeAnswers(use func(*ticket, *wire.Message)) {
	answers := c.link.answers
	c.link.answers = nil
	for i := range answers {
		if t := c.tickets[answers[i].ID]; t != nil && t.phase == waiting {
			use(t, &answers[i])
		}
	}
}
