package arbiter

import (
	"cmp"
	"crypto/rand"
	"maps"
	"slices"
	"time"

	"github.com/coder/websocket"

	"github.com/tabonce/tabonce/locks/internal/wire"
)

// greet resumes the lease that a hello names, or else starts one. An ended lease
// never gets its requests back: the tab learns of its loss from the Welcome.
func (s *scope) greet(c *conn, hello *wire.Message) {
	lifeline, secret := hello.Version == wire.WithLifelines, hello.Secret
	key := digest("lease", secret)
	if lifeline {
		key = leaseKey([]byte(secret))
	}
	l := s.leases[key]
	switch {
	case l == nil:
		if refusal := s.makeRoom(c, lifeline); refusal != nil {
			s.arbiter.refusals.Add(1)
			s.tell(c, refusal)
			s.dismiss(c, websocket.StatusPolicyViolation)
			return
		}
		if !lifeline {
			secret = rand.Text()
			key = digest("lease", secret)
		}
	case hello.Epoch <= l.epoch || lifeline != l.lifeline: // overtaken by a later connection, or not its lease
		s.dismiss(c, websocket.StatusNormalClosure)
		return
	}
	s.record(fact{kind: attached, lease: key, epoch: hello.Epoch, clientID: hello.ClientID})
	if l = s.leases[key]; lifeline {
		s.greetLifeline(c, l, hello)
	}

	slices.Sort(hello.IDs)
	for _, r := range slices.Backward(l.inOrder()) {
		if _, wanted := slices.BinarySearch(hello.IDs, r.id); !wanted {
			s.record(fact{kind: released, lease: key, id: r.id})
		}
	}
	s.seat(c, l)
	s.witnessed, c.frames = true, 1
	s.tell(c, &wire.Message{Type: wire.Welcome, Secret: secret, Terms: s.arbiter.cfg.terms(), IDs: slices.Sorted(maps.Keys(l.requests))})
	kept := l.inOrder()
	slices.SortStableFunc(kept, func(a, b *request) int { return cmp.Compare(a.token, b.token) })
	for _, r := range kept {
		s.settled(r)
	}
	s.requestChecks(c, false)
}

// makeRoom finds room for one more lease, or names the limit in the way.
func (s *scope) makeRoom(c *conn, lifeline bool) (refusal *wire.Message) {
	a := s.arbiter
	if s.unreadable != nil {
		return refuse(wire.Unsupported, "%v", s.unreadable)
	}
	if len(s.leases) >= a.cfg.Limits.TabsPerScope {
		// Silent tabs make room with no witness, or they could fill the scope for
		// good. Loading the scope renews them, so it stays for this tab's next try.
		s.expire()
		s.keepUntil = time.Now().Add(fullScopeLeases * a.cfg.Lease)
		a.after(fullScopeLeases*a.cfg.Lease, s.id, func(*scope) {})
	}
	tabs := len(s.leases)
	if lifeline { // only a tab that is let in can prove the absent ones gone
		tabs -= min(len(s.suspects(false)), a.cfg.Limits.TabsPerScope)
	}
	if tabs >= a.cfg.Limits.TabsPerScope {
		return refuse(wire.Limit, "a scope may have %d tabs", a.cfg.Limits.TabsPerScope)
	}
	return a.makeRoom(c.address)
}

// pong renews the lease of a page that is blocked or frozen.
func (s *scope) pong(c *conn) {
	if c.lease != nil {
		s.witnessed = true
		s.record(fact{kind: ponged, lease: c.key})
	}
}

func (s *scope) disconnect(c *conn, goodbye bool) {
	s.unseat(c)
	switch l := s.leaseAt(c.key, c.epoch); {
	case l == nil:
	case goodbye:
		s.record(fact{kind: ended, lease: l.key})
	case !l.timed():
		s.record(fact{kind: departed, lease: l.key})
	}
}

// leaseAt returns a lease unless it has resumed since epoch: what happens to an
// old connection means nothing for the new one.
func (s *scope) leaseAt(key leaseKey, epoch uint64) *lease {
	if l := s.leases[key]; l != nil && l.epoch == epoch {
		return l
	}
	return nil
}

// evict ends a silent lease to make room. One that may not run out stays in the
// store, and only ceases to be counted.
func (s *scope) evict(key leaseKey, epoch uint64) {
	if l := s.leaseAt(key, epoch); l != nil && l.timed() {
		s.arbiter.expiries.Add(1)
		s.record(fact{kind: ended, lease: key})
	}
}

// stayedAway looks at a lease one length after its connection ended. One with
// requests ends only when another tab is heard, so this asks them to speak.
func (s *scope) stayedAway(c *conn) {
	switch l := s.leaseAt(c.key, c.epoch); {
	case l == nil:
		s.arbiter.census.removeIfAt(c.key, c.epoch)
	case len(l.requests) == 0:
		s.record(fact{kind: ended, lease: l.key})
	default:
		s.summon = true
	}
}

// expire ends the timed leases that have run out. It is called only when a tab has
// just been heard, so a lease runs down only while there is a witness.
func (s *scope) expire() {
	length := s.arbiter.cfg.Lease
	if s.now.Before(s.nextDue) && s.nextDue.Sub(s.now) <= length {
		return
	}
	s.nextDue = s.now.Add(length)
	var overdue []*lease
	for _, l := range s.leases {
		switch due := l.heard.Add(length); {
		case !l.timed():
		case !due.After(s.now):
			overdue = append(overdue, l)
		case due.Before(s.nextDue):
			s.nextDue = due
		}
	}
	for _, l := range overdue {
		s.arbiter.expiries.Add(1)
		s.record(fact{kind: ended, lease: l.key})
	}
}

func (s *scope) retireIfIdle(before int64) {
	if s.seq < before && len(s.seated) == 0 {
		for key := range s.leases {
			s.arbiter.expiries.Add(1)
			s.record(fact{kind: ended, lease: key})
		}
	}
}
