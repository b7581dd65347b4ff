package arbiter

import (
	"time"

	"github.com/tabonce/tabonce/locks/internal/wire"
)

// maxTokenLead bounds how far ahead of the clock a tab's Hello can push the tokens.
// A scope's tokens raise the store's Floor when its log is deleted, and with it the tokens of other scopes.
const maxTokenLead = time.Hour

// attachLifeline marks l as having a lifeline, and ends the tab's former lease. It
// tells the tab which store it has reached, and which lifelines have leases there.
func (s *scope) attachLifeline(c *conn, l *lease, hello *wire.Message) {
	if !l.lifeline {
		s.record(op{kind: opLifeline, lease: l.key})
	}
	if former := s.leaseOf(hello.Name); former != nil && former != l {
		s.record(op{kind: opEnd, lease: former.key})
	}
	if token := min(hello.Token, uint64(s.now.Add(maxTokenLead).UnixMicro())); token > s.token {
		s.record(op{kind: opMinToken, token: token})
	}
	members := wire.Message{Type: wire.Members, Store: s.storeID}
	for _, member := range s.leases {
		if member.lifeline {
			members.Entries = append(members.Entries, wire.Entry{Flags: wire.Held.If(!member.timed()), Name: string(member.key[:])})
		}
	}
	s.stage(c, &members)
}

// suspects lists the leases with lifelines and requests whose tabs may be gone. orAsleep adds
// the tabs that only answer pings: a page in the back/forward cache looks like that, and a
// probe of its lifeline evicts it from the cache.
func (s *scope) suspects(orAsleep bool) (suspects []*lease) {
	for _, l := range s.leases {
		if l.timed() {
			continue
		}
		if !l.absent && s.now.Sub(l.heard).Abs() > s.arbiter.cfg.absence() {
			s.record(op{kind: opAbsent, lease: l.key})
		}
		if l.absent || l.asleep && orAsleep {
			suspects = append(suspects, l)
		}
	}
	return suspects
}

// requestChecks asks c's tab to probe the lifelines of the suspects.
func (s *scope) requestChecks(c *conn, orAsleep bool) {
	if c.lease.lifeline {
		s.stageChecks(c, s.suspects(orAsleep))
	}
}

// requestChecksOfAll asks every tab that could be waiting for a suspect.
func (s *scope) requestChecksOfAll() {
	suspects := s.suspects(false)
	for c := range s.conns {
		if !c.lease.timed() && !c.lease.asleep {
			s.stageChecks(c, suspects)
		}
	}
}

func (s *scope) stageChecks(c *conn, suspects []*lease) {
	for _, l := range suspects {
		if l != c.lease {
			s.stage(c, &wire.Message{Type: wire.Check, Flags: wire.Asleep.If(!l.absent), Name: string(l.key[:])})
		}
	}
}

// confirmGone ends the lease of a tab that another has found gone. A lease that is
// still connected is spared: the report may come from a copy of the browser's
// profile, which has the same scope but not the original's lifelines.
func (s *scope) confirmGone(c *conn, lifeline string) {
	if l := s.leaseOf(lifeline); l != nil && l.absent && c.lease.lifeline {
		s.arbiter.expiries.Add(1)
		s.record(op{kind: opEnd, lease: l.key})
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
