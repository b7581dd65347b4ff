package local

import (
	"strings"
	"time"

	"github.com/tabonce/tabonce/locks/internal/wire"
)

const (
	// pollEvery is how often a tab with requests reads the log, in case a message was lost.
	pollEvery = 5 * time.Second
	// checkTimeout is how long an answer waits for a check on another tab. One that
	// takes longer to respond is blocked or frozen, and so alive.
	checkTimeout = time.Second
	// pingTimeout is how long a tab has to answer a ping before it is probed.
	pingTimeout = 100 * time.Millisecond
)

// workerSuffix ends the id of a worker's lifeline, and makes it longer than a page's.
const workerSuffix = "w"

func isWorker(tab string) bool {
	return len(tab) > wire.LifelineBytes && strings.HasSuffix(tab, workerSuffix)
}

// A peer is another tab that this one checks on, mostly because it is ahead in a queue.
type peer struct {
	needed      bool // by a request or an answer, since the last poll
	saidGoodbye bool

	checkBegan time.Time   // zero unless a ping or a probe is under way
	pingTimer  *time.Timer // nil unless a pong is awaited
	probing    bool

	watching     bool
	shortWatches int // in a row; they mean that watching this tab does not work
}

// monitorAhead monitors the holder, and the request just ahead of r, which will be the last holder before it.
func (s *session) monitorAhead(r *request) {
	first, _ := s.state.table.Ends(r.name)
	s.monitor(first.Owner.tab, false)
	s.monitor(r.queued.Ahead().Owner.tab, false)
	s.startPolling()
}

// monitorAll calls monitorAhead for each of this tab's waiting requests.
func (s *session) monitorAll() {
	for _, r := range s.state.requests[s.id] {
		if t := s.tickets[r.id]; t != nil && t.phase == waiting && r.queued.Waiting() {
			s.monitorAhead(r)
		}
	}
}

// monitor makes sure that this tab learns of another's death. A tab that is not
// being watched is pinged once for each poll, and again if now is set.
func (s *session) monitor(tab string, now bool) {
	if tab == s.id {
		return
	}
	p := s.peer(tab)
	now, p.needed = now || !p.needed, true
	if now && !p.watching {
		s.ping(tab)
		s.watch(tab, p)
	}
}

func (s *session) peer(tab string) *peer {
	if s.peers[tab] == nil {
		s.peers[tab] = &peer{}
	}
	return s.peers[tab]
}

// ping probes a tab only if it does not answer. A probe is slow, and if WebKit
// caches a worker's page in the middle of one, no later probe gets an answer.
func (s *session) ping(tab string) {
	if tab == s.id {
		return
	}
	if p := s.peer(tab); p.checkBegan.IsZero() {
		s.send(tab, message{kind: pingMessage})
		p.checkBegan, p.pingTimer = time.Now(), s.after(pingTimeout, func() { s.probe(tab, p) })
	}
}

func (s *session) receivePong(tab string) {
	if p := s.peers[tab]; p != nil && p.pingTimer != nil && !p.probing {
		p.endCheck()
		s.deliverAnswers()
	}
}

func (p *peer) endCheck() {
	if p.pingTimer != nil {
		p.pingTimer.Stop()
	}
	p.checkBegan, p.pingTimer, p.probing = time.Time{}, nil, false
}

func (s *session) probe(tab string, p *peer) {
	if p.probing {
		return
	}
	p.endCheck()
	p.checkBegan, p.probing = time.Now(), true
	timeout := s.after(checkTimeout, s.deliverAnswers)
	s.browser.Probe(tab, func(isGone bool) {
		timeout.Stop()
		s.locked(func() {
			if p.endCheck(); isGone {
				delete(s.peers, tab)
				s.withdrawTab(tab)
				s.browser.Unregister(tab)
				return
			}
			s.deliverAnswers()
			s.watch(tab, p)
		})
	})
}

// watch has a page probed at the moment that its lifeline closes.
func (s *session) watch(tab string, p *peer) {
	if !p.needed || p.watching || p.probing || p.shortWatches >= 2 || isWorker(tab) {
		return
	}
	p.watching = true
	began := time.Now()
	s.browser.Watch(tab, func() {
		s.locked(func() {
			if p.shortWatches++; time.Since(began) > checkTimeout {
				p.shortWatches = 0
			}
			switch p.watching = false; {
			case s.peers[tab] != p: // a probe has found it gone
			case p.saidGoodbye:
				s.ping(tab) // its requests are withdrawn already, and a slow probe now would delay the grant
			case s.polling || !p.checkBegan.IsZero():
				s.probe(tab, p)
			default:
				delete(s.peers, tab)
			}
		})
	})
}

// withdrawTab withdraws the requests of a tab that is gone. Answers that were
// waiting may now be wrong, so their tickets ask again.
func (s *session) withdrawTab(tab string) {
	if !s.active {
		return
	}
	s.add(op{kind: gone, tab: tab})
	for _, a := range s.answers {
		if a.ticket.phase == waiting {
			a.ticket.log()
		}
	}
	s.answers = nil
	s.sync()
}

func (s *session) startPolling() {
	if !s.polling {
		s.polling = true
		s.after(pollEvery, s.poll)
	}
}

func (s *session) poll() {
	s.polling = false
	for tab, p := range s.peers {
		if p.needed = false; !p.watching && p.checkBegan.IsZero() {
			delete(s.peers, tab)
		} else if p.probing {
			s.browser.EvictCachedPages()
		}
	}
	if len(s.tickets) > 0 {
		s.startPolling()
		s.monitorAll() // read does this only after a sync that wrote nothing, which a busy tab never makes
		s.sync()
	}
}
