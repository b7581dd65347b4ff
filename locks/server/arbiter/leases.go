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

// greet resumes the lease that a hello names, or else starts one. An ended
// lease is never revived: the tab learns of its loss from the new secret.
func (s *scope) greet(c *conn, hello *wire.Message) {
	secret := hello.Secret
	l := s.leases[digest("lease", secret)]
	switch {
	case l == nil:
		if refusal := s.makeRoom(c); refusal != nil {
			s.arbiter.refusals.Add(1)
			s.tell(c, refusal)
			s.dismiss(c, websocket.StatusPolicyViolation)
			return
		}
		secret = rand.Text()
	case hello.Epoch <= l.epoch: // delayed, and overtaken by a later connection
		s.dismiss(c, websocket.StatusNormalClosure)
		return
	}
	key := digest("lease", secret)
	s.record(fact{kind: attached, lease: key, epoch: hello.Epoch, clientID: hello.ClientID})
	l = s.leases[key]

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
}

// makeRoom finds room for one more lease, or names the limit in the way.
func (s *scope) makeRoom(c *conn) (refusal *wire.Message) {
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
	switch {
	case len(s.leases) >= a.cfg.Limits.TabsPerScope:
		return refuse(wire.Limit, "a scope may have %d tabs", a.cfg.Limits.TabsPerScope)
	case !a.evictDownTo(a.cfg.Limits.LeasesPerAddress-1, a.census.byAddress[c.address]):
		return refuse(wire.Limit, "a client address may have %d tabs", a.cfg.Limits.LeasesPerAddress)
	case !a.evictDownTo(a.cfg.Limits.Leases-1, &a.census.all):
		return refuse(wire.Limit, "the arbiter may have %d tabs in all", a.cfg.Limits.Leases)
	}
	return nil
}

// pong renews the lease of a page that is blocked or frozen.
func (s *scope) pong(c *conn) {
	if c.lease != nil {
		c.asleep, s.witnessed = true, true
		s.record(fact{kind: ponged, lease: c.key})
	}
}

func (s *scope) disconnect(c *conn, goodbye bool) {
	s.unseat(c)
	if goodbye {
		s.endIfAt(c.key, c.epoch)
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

func (s *scope) endIfAt(key leaseKey, epoch uint64) {
	if s.leaseAt(key, epoch) != nil {
		s.record(fact{kind: ended, lease: key})
	}
}

// absent looks at a lease some time after its connection ended. One with
// requests ends only when another tab is heard, so this asks them to speak.
func (s *scope) absent(c *conn, wentAway bool) {
	switch l := s.leaseAt(c.key, c.epoch); {
	case l == nil:
		s.arbiter.census.removeIfAt(c.key, c.epoch)
	case len(l.requests) == 0:
		s.record(fact{kind: ended, lease: l.key})
	case wentAway:
		s.record(fact{kind: departed, lease: l.key})
	default:
		s.summon = true
	}
}

// expire ends the leases that have run out. It is called only when a tab has
// just been heard, so a lease runs down only while there is a witness.
func (s *scope) expire() {
	length := s.arbiter.cfg.Lease
	if s.now.Before(s.nextDue) && s.nextDue.Sub(s.now) <= length {
		return
	}
	s.nextDue = s.now.Add(length)
	var overdue []*lease
	for _, l := range s.leases {
		if due := l.heard.Add(length); l.departed || !due.After(s.now) {
			overdue = append(overdue, l)
		} else if due.Before(s.nextDue) {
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
