package arbiter

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/tabonce/tabonce/locks"
	"github.com/tabonce/tabonce/locks/internal/wire"
)

// unreadSnapshots is how many snapshots of the largest size a scope may have waiting to be sent.
const unreadSnapshots = 8

// receive acts on the nth frame of a connection. Every frame renews the lease.
func (s *scope) receive(c *conn, m *wire.Message, nth uint64) {
	l := c.lease
	if l == nil {
		return
	}
	if c.frames == 0 { // once for each batch
		s.record(op{kind: opHeard, lease: l.key})
	}
	s.touch(c)
	c.frames, s.tabHeard = nth, true

	switch m.Type {
	case wire.Request:
		s.noteRecovered()
		s.request(c, m, opRequest)
	case wire.Declare:
		m.Flags &= wire.Shared
		s.request(c, m, opHold)
	case wire.Gone:
		s.confirmGone(c, m.Name)
	case wire.OtherStore:
		s.arbiter.reportOtherStore()
	case wire.Release:
		s.release(c, m)
	case wire.Query:
		s.noteRecovered()
		s.requestChecks(c, true)
		s.query(c, m.ID)
	case wire.Renew:
		c.renewing = true
		s.requestChecks(c, len(l.requests) > 0)
	default:
	}
}

// request queues a request, or with opHold records a hold that the tab declares.
func (s *scope) request(c *conn, m *wire.Message, kind opKind) {
	if c.lease.requests[m.ID] != nil {
		return // a repeat, which must not run twice
	}
	if !m.Flags.Has(wire.Steal) && !s.table.Grantable(m.Name, m.Flags.Has(wire.Shared)) {
		s.requestChecks(c, m.Flags.Has(wire.IfAvailable)) // a waiter checks on tabs that only answer pings at its next heartbeat
	}
	code, reason := s.refusalOf(c.lease, m)
	if code == 0 {
		s.record(op{kind: kind, lease: c.key, id: m.ID, flags: m.Flags, name: m.Name, clientID: m.ClientID})
		return
	}
	if code != wire.Busy {
		s.arbiter.refusals.Add(1)
	}
	s.stage(c, &wire.Message{Type: wire.Ended, ID: m.ID, Code: code, Reason: reason})
}

func (s *scope) release(c *conn, m *wire.Message) {
	r := c.lease.requests[m.ID]
	if r != nil && m.Flags.Has(wire.Held) && !r.node.Held() {
		return // the lock was stolen; the tab releases it again once it has heard so
	}
	// As with native locks, the holder's release is confirmed before the next grant.
	s.stage(c, &wire.Message{Type: wire.Released, ID: m.ID})
	if r != nil {
		s.record(op{kind: opRelease, lease: c.key, id: m.ID})
	}
}

// refusalOf says why a request may not join the queue, or returns code zero.
func (s *scope) refusalOf(l *lease, m *wire.Message) (code wire.Code, reason string) {
	cfg := &s.arbiter.cfg
	if err := (locks.Ask{Name: m.Name, Options: m.Flags.Options()}).Validate(); err != nil {
		return wire.Invalid, err.Error()
	}
	if m.Type == wire.Declare && !l.lifeline {
		return wire.Invalid, "only a tab with a lifeline may declare a hold"
	}
	if limit := cfg.terms().Exceeded(m, len(l.requests)); limit != "" {
		return wire.Limit, limit
	}
	if m.Flags.Has(wire.IfAvailable) && !s.table.Grantable(m.Name, m.Flags.Has(wire.Shared)) {
		return wire.Busy, ""
	}
	if s.bytes+sizeOf(m.Name, m.ClientID) > cfg.Limits.ScopeBytes {
		return wire.Limit, fmt.Sprintf("the requests of a scope may take %d bytes", cfg.Limits.ScopeBytes)
	}
	return 0, ""
}

// query answers with the scope's holders and waiters. It refuses if large snapshots
// are piling up for tabs that do not read them.
func (s *scope) query(c *conn, id uint64) {
	most, unread := unreadSnapshots*s.arbiter.cfg.Limits.ScopeBytes, 0
	if s.bytes*len(s.conns) > most {
		for other := range s.conns {
			if len(other.staged) >= maxUnsentBytes || other.isWriting() {
				unread += s.bytes
			}
		}
	}
	if unread > most {
		s.arbiter.refusals.Add(1)
		s.stage(c, &wire.Message{Type: wire.Ended, ID: id, Code: wire.Limit, Reason: fmt.Sprintf("a scope may have %d bytes of snapshots unread", most)})
		return
	}
	began := time.Now()
	c.staged = slices.Grow(c.staged, s.bytes) // growing it bit by bit would leave several times as much garbage
	s.stage(c, &wire.Message{Type: wire.Snapshot, ID: id, Entries: s.entries()})
	s.queryTime += time.Since(began)
}

func (s *scope) entries() []wire.Entry {
	held, pending := s.table.Snapshot()
	entries := make([]wire.Entry, 0, len(held)+len(pending))
	for _, r := range append(held, pending...) {
		entries = append(entries, wire.Entry{
			Flags:    wire.Shared.If(r.Shared) | wire.Held.If(r.Held()),
			Name:     r.Name,
			ClientID: cmp.Or(r.Owner.clientID, r.Owner.lease.clientID),
		})
	}
	return entries
}
