package local

import (
	"slices"
	"time"

	"github.com/tabonce/tabonce/locks"
	"github.com/tabonce/tabonce/locks/internal/queue"
)

const (
	// pollEvery is how often a tab with requests reads the log, in case a message was lost.
	pollEvery = 5 * time.Second
	// probePatience is how long an answer waits for a probe. A tab that takes
	// longer to respond is blocked or frozen, and so alive.
	probePatience = time.Second
)

// A peer is another tab, whose death would change something for this one.
type peer struct {
	probing  time.Time // when the probe that is under way began
	watching bool
	brief    int // watches in a row that ended early, as all of a worker's do
	needed   bool
}

// An answer is a "busy" or a snapshot. It waits until the tabs in it are known to live.
type answer struct {
	ticket   *ticket
	snapshot locks.Snapshot
	tabs     []string
}

// watchAhead watches the holder, and the request just ahead of r, which will be the last holder before it.
func (s *session) watchAhead(r *request) {
	first, _ := s.state.table.Ends(r.name)
	s.need(first.Owner.tab, false)
	s.need(r.place.Ahead().Owner.tab, false)
	s.startPolling()
}

// need starts to watch a tab. With now set, it is probed unless a watch or a probe
// is under way; without, one that cannot be watched waits for the next poll.
func (s *session) need(tab string, now bool) {
	if tab == s.id {
		return
	}
	p := s.peers[tab]
	if p == nil {
		p = &peer{}
		s.peers[tab] = p
	}
	now, p.needed = now || !p.needed, true
	if now && !p.watching && p.probing.IsZero() {
		s.probe(tab, p)
	}
}

func (s *session) probe(tab string, p *peer) {
	p.probing = time.Now()
	patience := time.AfterFunc(probePatience, func() { s.locked(s.deliverAnswers) })
	s.browser.Probe(tab, func(isGone bool) {
		patience.Stop()
		s.locked(func() {
			if p.probing = (time.Time{}); isGone {
				s.bury(tab)
				return
			}
			s.deliverAnswers()
			if p.needed && p.brief < 2 {
				s.watch(tab, p)
			}
		})
	})
}

func (s *session) watch(tab string, p *peer) {
	p.watching = true
	began := time.Now()
	s.browser.Watch(tab, func() {
		s.locked(func() {
			if p.brief++; time.Since(began) > probePatience {
				p.brief = 0
			}
			if p.watching = false; s.polling {
				s.probe(tab, p)
			} else {
				delete(s.peers, tab)
			}
		})
	})
}

// bury withdraws a dead tab's requests, and asks again what was answered before that.
func (s *session) bury(tab string) {
	delete(s.peers, tab)
	s.browser.Unregister(tab)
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

// sweep buries the tabs that died while nobody needed them.
func (s *session) sweep(roster map[string]string) {
	for tab := range s.state.requests {
		roster[tab] = ""
	}
	for tab := range roster {
		s.need(tab, false)
		if p := s.peers[tab]; p != nil {
			p.needed = false
		}
	}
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
		if p.needed = false; !p.watching && p.probing.IsZero() {
			delete(s.peers, tab)
		} else if !p.watching {
			s.browser.EvictCachedPages()
		}
	}
	if len(s.tickets) > 0 {
		s.startPolling()
		s.sync()
	}
}

func (s *session) watchAll() {
	for _, r := range s.state.requests[s.id] {
		if t := s.tickets[r.id]; t != nil && t.phase == waiting && r.place.Waiting() {
			s.watchAhead(r)
		}
	}
}

func (s *session) answerBusy(t *ticket) {
	first, last := s.state.table.Ends(t.ask.Name)
	s.hold(answer{ticket: t, tabs: []string{first.Owner.tab, last.Owner.tab}})
}

func (s *session) answerQuery(t *ticket) {
	held, pending := s.state.table.Snapshot()
	a := answer{ticket: t, snapshot: locks.Snapshot{Held: describe(held), Pending: describe(pending)}}
	for tab := range s.state.requests {
		a.tabs = append(a.tabs, tab)
	}
	s.hold(a)
}

func describe(places []*queue.Request[*request]) (infos []locks.Info) {
	for _, place := range places {
		r := place.Owner
		infos = append(infos, locks.Info{Name: r.name, Mode: r.flags.Options().Mode, ClientID: r.clientID})
	}
	return infos
}

func (s *session) hold(a answer) {
	a.ticket.logged = false
	for _, tab := range a.tabs {
		s.need(tab, true)
	}
	if !s.deliver(a) {
		s.answers = append(s.answers, a)
	}
}

func (s *session) deliverAnswers() { s.answers = slices.DeleteFunc(s.answers, s.deliver) }

func (s *session) deliver(a answer) (delivered bool) {
	for _, tab := range a.tabs {
		if p := s.peers[tab]; p != nil && time.Since(p.probing) < probePatience {
			return false
		}
	}
	switch t := a.ticket; {
	case t.phase != waiting:
	case t.answer == nil:
		t.end(locks.ErrBusy)
	default:
		t.finish()
		s.mu.Later(func() { t.answer(a.snapshot, nil) })
	}
	return true
}
