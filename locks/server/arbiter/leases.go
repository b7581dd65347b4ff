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

// openSession resumes the lease that a Hello names, or else starts one. If that
// lease has ended, the tab learns from the Welcome that its requests are gone.
func (s *scope) openSession(c *conn, hello *wire.Message) {
	lifeline, secret := hello.Version == wire.WithLifelines, hello.Secret
	key := digest("lease", secret)
	if lifeline {
		key = leaseKey([]byte(secret))
	}
	l := s.leases[key]
	switch {
	case s.grantsLost && !lifeline: // a timed client could be granted a lock that a tab has yet to declare
		s.stageClose(c, websocket.StatusTryAgainLater)
		return
	case l == nil:
		if refusal := s.makeRoom(c, lifeline); refusal != nil {
			s.arbiter.refusals.Add(1)
			s.stage(c, refusal)
			s.stageClose(c, websocket.StatusPolicyViolation)
			return
		}
		if !lifeline {
			secret = rand.Text()
			key = digest("lease", secret)
		}
	case hello.Epoch <= l.epoch || lifeline != l.lifeline: // a later connection has the lease, or it is of the other kind
		s.stageClose(c, websocket.StatusNormalClosure)
		return
	}
	s.record(op{kind: opAttach, lease: key, epoch: hello.Epoch, clientID: hello.ClientID})
	if l = s.leases[key]; lifeline {
		s.attachLifeline(c, l, hello)
	}

	slices.Sort(hello.IDs)
	for _, r := range slices.Backward(l.inOrder()) {
		if _, wanted := slices.BinarySearch(hello.IDs, r.id); !wanted {
			s.record(op{kind: opRelease, lease: key, id: r.id})
		}
	}
	s.bind(c, l)
	s.tabHeard, c.frames = true, 1
	s.stage(c, &wire.Message{Type: wire.Welcome, Secret: secret, Terms: s.arbiter.cfg.terms(), IDs: slices.Sorted(maps.Keys(l.requests))})
	kept := l.inOrder()
	slices.SortStableFunc(kept, func(a, b *request) int { return cmp.Compare(a.token, b.token) })
	for _, r := range kept {
		s.requestChanged(r)
	}
	s.requestChecks(c, false)
}

// makeRoom makes room for one more lease, or returns a refusal that names the limit.
func (s *scope) makeRoom(c *conn, lifeline bool) (refusal *wire.Message) {
	a := s.arbiter
	if s.unreadable != nil {
		return refuse(wire.Unsupported, "%v", s.unreadable)
	}
	if len(s.leases) >= a.cfg.Limits.TabsPerScope {
		// Leases normally expire only when another tab is heard, which never happens in
		// a scope that is full of dead tabs. Loading the scope again would renew them,
		// so it stays cached until this tab tries again.
		s.expire()
		s.keepUntil = time.Now().Add(fullScopeLeases * a.cfg.Lease)
		a.after(fullScopeLeases*a.cfg.Lease, s.id, func(*scope) {})
	}
	tabs := len(s.leases)
	if lifeline { // absent tabs do not count, since it takes an admitted tab to prove them gone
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
		s.tabHeard = true
		s.record(op{kind: opPong, lease: c.key})
	}
}

func (s *scope) disconnect(c *conn, goodbye bool) {
	s.unbind(c)
	switch l := s.leaseAt(c.key, c.epoch); {
	case l == nil:
	case goodbye:
		s.record(op{kind: opEnd, lease: l.key})
	case !l.timed():
		s.record(op{kind: opAbsent, lease: l.key})
	}
}

// leaseAt returns a lease unless it has resumed since epoch, so that the end of an
// old connection does not affect the new one.
func (s *scope) leaseAt(key leaseKey, epoch uint64) *lease {
	if l := s.leases[key]; l != nil && l.epoch == epoch {
		return l
	}
	return nil
}

// evict ends a disconnected lease to make room. A lease that is not timed stays in
// the store, and only stops being counted.
func (s *scope) evict(key leaseKey, epoch uint64) {
	if l := s.leaseAt(key, epoch); l != nil && l.timed() {
		s.arbiter.expiries.Add(1)
		s.record(op{kind: opEnd, lease: key})
	}
}

// checkDisconnected runs Config.Lease after a connection has ended. A lease with
// requests expires only when another tab is heard, so it sends the others a Beat.
func (s *scope) checkDisconnected(c *conn) {
	switch l := s.leaseAt(c.key, c.epoch); {
	case l == nil:
		s.arbiter.counter.removeIfAtEpoch(leaseID{s.id, c.key}, c.epoch)
	case len(l.requests) == 0:
		s.record(op{kind: opEnd, lease: l.key})
	default:
		s.beatAll = true
	}
}

// expire ends the timed leases that have run out. It is called only when a tab has
// just been heard, so an outage that cuts off every tab costs none its locks.
func (s *scope) expire() {
	length := s.arbiter.cfg.Lease
	if s.now.Before(s.nextExpiry) && s.nextExpiry.Sub(s.now) <= length {
		return
	}
	s.nextExpiry = s.now.Add(length)
	var overdue []*lease
	for _, l := range s.leases {
		switch due := l.heard.Add(length); {
		case !l.timed():
		case !due.After(s.now):
			overdue = append(overdue, l)
		case due.Before(s.nextExpiry):
			s.nextExpiry = due
		}
	}
	for _, l := range overdue {
		s.arbiter.expiries.Add(1)
		s.record(op{kind: opEnd, lease: l.key})
	}
}
