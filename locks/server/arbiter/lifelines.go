package arbiter

import (
	"time"

	"github.com/tabonce/tabonce/locks/internal/wire"
)

// maxTokenLead bounds how far ahead of the clock a tab can push the tokens,
// which also raise the store's floor for every other scope.
const maxTokenLead = time.Hour

// greetLifeline tells a tab which store it has reached, and which lifelines of
// its browser have leases there.
func (s *scope) greetLifeline(c *conn, l *lease, hello *wire.Message) {
	if !l.lifeline {
		s.record(fact{kind: hasLifeline, lease: l.key})
	}
	if former := s.leaseOf(hello.Name); former != nil && former != l {
		s.record(fact{kind: ended, lease: former.key})
	}
	if token := min(hello.Token, uint64(s.now.Add(maxTokenLead).UnixMicro())); token > s.token {
		s.record(fact{kind: tokensAbove, token: token})
	}
	members := wire.Message{Type: wire.Members, Store: s.store}
	for _, member := range s.leases {
		if member.lifeline {
			members.Entries = append(members.Entries, wire.Entry{Flags: wire.Held.If(!member.timed()), Name: string(member.key[:])})
		}
	}
	s.tell(c, &members)
}

// suspects lists the leases that only proof can end, and whose tabs may be gone.
// A page in the back/forward cache looks asleep, and checking on it evicts it.
func (s *scope) suspects(orAsleep bool) (suspects []*lease) {
	for _, l := range s.leases {
		if l.timed() {
			continue
		}
		if !l.absent && s.now.Sub(l.heard).Abs() > s.arbiter.cfg.absence() {
			s.record(fact{kind: departed, lease: l.key})
		}
		if l.absent || l.asleep && orAsleep {
			suspects = append(suspects, l)
		}
	}
	return suspects
}

// requestChecks asks c's tab to check the lifelines of the suspects.
func (s *scope) requestChecks(c *conn, orAsleep bool) {
	if c.lease.lifeline {
		s.askAbout(c, s.suspects(orAsleep))
	}
}

// requestChecksOfAll asks every tab that could be waiting for a suspect.
func (s *scope) requestChecksOfAll() {
	suspects := s.suspects(false)
	for c := range s.seated {
		if !c.lease.timed() && !c.lease.asleep {
			s.askAbout(c, suspects)
		}
	}
}

func (s *scope) askAbout(c *conn, suspects []*lease) {
	for _, l := range suspects {
		if l != c.lease {
			s.tell(c, &wire.Message{Type: wire.Check, Flags: wire.Asleep.If(!l.absent), Name: string(l.key[:])})
		}
	}
}

// acceptProof ends the lease of a tab that another has found gone. A lease whose
// browser still answers is spared, for the proof may come from a copy of its profile.
func (s *scope) acceptProof(c *conn, lifeline string) {
	if l := s.leaseOf(lifeline); l != nil && l.absent && c.lease.lifeline {
		s.arbiter.expiries.Add(1)
		s.record(fact{kind: ended, lease: l.key})
	}
}

func (s *scope) leaseOf(lifeline string) *lease {
	if len(lifeline) == wire.LifelineBytes {
		if l := s.leases[leaseKey([]byte(lifeline))]; l != nil && l.lifeline {
			return l
		}
	}
	return nil
}
