package jobs

import (
	"slices"
	"strconv"
	"time"

	"github.com/tabonce/tabonce/locks"
)

// A leader also holds a lock that is named for its term. Other tabs queue for that lock,
// so its grant tells them that the leader has gone. If they queued for the service's own
// lock, they would delay the next leader.
const termLockPrefix = "tabonce.term/"

func (t termID) lock() string { return termLockPrefix + strconv.FormatUint(t.id, 36) }

const (
	// lateMessageWait is how long a leader's last messages may arrive after the release of
	// its lock.
	lateMessageWait = 100 * time.Millisecond
	// maxFormerTerms is how many ended terms a tab remembers by id. It recognises older ones
	// by their lower numbers.
	maxFormerTerms = 16
)

// A knownTerm is what a tab knows of the present leader's term.
type knownTerm struct {
	termID
	Leader
	gone   bool         // its lock is free
	heard  bool         // a frame has arrived since awaitSilence last checked
	begun  uint64       // the last call from this tab that the leader began; set when it resigns
	ticket locks.Ticket // the request for the term's lock; used only inside mu.Later
}

// follow makes term the present one, unless it is known to be over.
func (s *service) follow(term termID, who Leader) {
	old := s.leader
	if old != nil && (old.termID == term || !who.Local && !old.gone && term.number < old.number) || slices.Contains(s.former, term.id) {
		return
	}
	if !who.Local && s.own != nil { // this tab's lock was stolen, but it has not been told yet
		if term.number == old.number {
			return
		}
		s.own.resign()
	}
	if s.leader != nil {
		s.markEnded(s.leader)
	}
	s.dropLeader(true)
	l := &knownTerm{termID: term, Leader: who}
	s.leader, s.latest = l, max(s.latest, term.number)
	s.notifyLeader(&l.Leader)
	if !who.Local {
		s.mu.Later(func() { s.awaitEnd(l) })
	}
	for c := s.calls.first; c != nil; c = c.next {
		s.sendCall(c)
	}
}

func (s *service) fromLeader(term termID, f frame) {
	l := s.leader
	if l == nil || l.termID != term {
		return
	}
	switch l.heard = true; {
	case f.kind == frameMessage:
		for _, listener := range s.subscribers.All() {
			if listener.OnMessage != nil {
				s.mu.Later(func() { listener.OnMessage(f.data) })
			}
		}
	case f.kind == frameResign:
		s.markEnded(l)
		s.leaderGone(false)
	case f.to != s.broadcaster.id:
	case f.kind == frameBegun:
		l.begun = f.number
	case f.kind == frameResult:
		s.finish(s.calls.byNumber[f.number], f.data, nil)
	case f.kind == frameError:
		s.finish(s.calls.byNumber[f.number], nil, &MethodError{f.text, string(f.data)})
	}
}

func (s *service) markEnded(l *knownTerm) {
	s.former = append(s.former[max(0, len(s.former)+1-maxFormerTerms):], l.id)
}

// leaderGone tells the subscribers that there is no leader, and asks the other tabs for a
// new one.
func (s *service) leaderGone(abruptly bool) {
	if s.leader != nil {
		s.dropLeader(abruptly)
		s.notifyLeader(nil)
	}
	s.askWhoLeads()
}

// dropLeader fails the calls that the leader may have begun. The rest wait for the next.
func (s *service) dropLeader(abruptly bool) {
	l := s.leader
	if l == nil {
		return
	}
	s.leader = nil
	s.mu.Later(l.releaseTicket)
	for c := s.calls.first; c != nil; c = c.next {
		if c.sent && !c.retry && (abruptly || c.number <= l.begun) {
			s.finish(c, nil, ErrLeaderLost)
		}
		c.sent = false
	}
}

func (s *service) notifyLeader(who *Leader) {
	for _, listener := range s.subscribers.All() {
		if listener.OnLeader != nil {
			s.mu.Later(func() { listener.OnLeader(who) })
		}
	}
}

// awaitEnd queues for the term's lock.
func (s *service) awaitEnd(l *knownTerm) {
	l.releaseTicket()
	ask := locks.Ask{Name: l.lock(), Mode: locks.Shared}
	l.ticket = s.locks.Backend().Enqueue(ask, func(e locks.Event) {
		switch e.Type {
		case locks.Granted:
			s.mu.Lock()
			defer s.mu.Unlock()
			l.gone = true
			s.awaitSilence(l)
		case locks.Ended:
			s.after(time.Second, l, func() { s.mu.Later(func() { s.awaitEnd(l) }) })
		}
	})
}

// awaitSilence is called once the term's lock is free. It drops the leader when its
// messages have stopped arriving.
func (s *service) awaitSilence(l *knownTerm) {
	l.heard = false
	s.after(lateMessageWait, l, func() {
		if l.heard {
			s.awaitSilence(l)
			return
		}
		s.markEnded(l)
		s.leaderGone(true)
	})
}

// after calls fn, with the mutex locked, if l still leads by then.
func (s *service) after(d time.Duration, l *knownTerm, fn func()) {
	time.AfterFunc(d, func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		if s.leader == l {
			fn()
		}
	})
}

func (l *knownTerm) releaseTicket() {
	if l.ticket != nil {
		l.ticket.Release()
	}
}
