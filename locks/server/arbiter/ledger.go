package arbiter

import (
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/tabonce/tabonce/locks/internal/queue"
	"github.com/tabonce/tabonce/locks/internal/wire"
)

// requestOverhead is what a request counts against Limits.ScopeBytes, beyond its strings.
const requestOverhead = 64

var errInconsistent = errors.New("the scope's log contradicts itself")

// A ledger is a scope's state: what its facts add up to. The same facts give
// the same ledger on every replica, tokens included.
type ledger struct {
	leases map[leaseKey]*lease
	table  queue.Table[*request]
	token  uint64 // the last one given out
	bytes  int

	heard    time.Time // the last sign of life from any tab
	silence  time.Duration
	observer observer
}

// An observer hears what facts lead to, whichever replica decided them.
type observer interface {
	settled(*request) // granted or stolen
	detached(*lease)  // from its connection, because it resumed or ended
	ended(*lease)
	departed()
}

// A leaseKey is the id of a lease's lifeline, or else the digest of its secret.
type leaseKey [16]byte

type lease struct {
	key      leaseKey
	epoch    uint64
	clientID string
	heard    time.Time
	requests map[uint64]*request

	lifeline bool
	absent   bool // its connection ended or fell silent
	asleep   bool // its browser answers, but its page does not

	conn *conn // if the tab is connected to this replica
}

// timed reports whether the lease may run out. If not, it ends only by a goodbye
// or by proof that its tab is gone.
func (l *lease) timed() bool { return !l.lifeline || len(l.requests) == 0 }

// A request that is neither held nor waiting was stolen. It is kept until the
// tab releases it, so that a resume hears of the theft and cannot repeat a steal.
type request struct {
	place    queue.Request[*request]
	lease    *lease
	id       uint64
	clientID string
	token    uint64
}

func sizeOf(name, clientID string) int { return requestOverhead + len(name) + len(clientID) }

func (g *ledger) size() int { return g.bytes + len(g.leases)*requestOverhead }

func (g *ledger) apply(f *fact, now time.Time) error {
	l := g.leases[f.lease]
	if l == nil && f.kind != tokensAbove && f.kind != attached {
		return errInconsistent
	}
	switch f.kind {
	case tokensAbove:
		g.token = max(g.token, f.token)
	case attached:
		g.attach(l, f, now)
	case heard:
		g.hear(l, now)
	case ponged:
		g.hear(l, now)
		l.asleep = true
	case departed:
		l.absent = true
		g.observer.departed()
	case hasLifeline:
		l.lifeline = true
	case ended:
		g.end(l, now)
	case requested, holding, robbed:
		if l.requests[f.id] != nil {
			return errInconsistent
		}
		g.add(l, f, now)
	case released:
		if l.requests[f.id] == nil {
			return errInconsistent
		}
		g.remove(l.requests[f.id], now)
	}
	return nil
}

func (g *ledger) attach(l *lease, f *fact, now time.Time) {
	if l == nil {
		l = &lease{key: f.lease, requests: map[uint64]*request{}}
		g.leases[l.key] = l
	}
	g.observer.detached(l)
	l.epoch, l.clientID = f.epoch, f.clientID
	g.hear(l, now)
}

func (g *ledger) hear(l *lease, now time.Time) {
	g.witness(now)
	l.heard, l.absent, l.asleep = now, false, false
}

// witness notes that some tab is heard. After a time in which none was, or a
// clock set back, it renews all: nobody could be granted, so nobody loses time.
func (g *ledger) witness(now time.Time) {
	if gap := now.Sub(g.heard); gap > g.silence || gap < 0 {
		g.renewAll(now)
	}
	g.heard = now
}

func (g *ledger) renewAll(now time.Time) {
	for _, l := range g.leases {
		if l.timed() {
			l.heard = now
		}
	}
}

func (g *ledger) end(l *lease, now time.Time) {
	g.observer.detached(l)
	// Newest first, so that the lease is not granted what it is giving up.
	for _, r := range slices.Backward(l.inOrder()) {
		g.remove(r, now)
	}
	delete(g.leases, l.key)
	g.observer.ended(l)
}

func (g *ledger) add(l *lease, f *fact, now time.Time) {
	r := &request{lease: l, id: f.id, clientID: f.clientID, token: f.token}
	r.place = queue.Request[*request]{Name: f.name, Shared: f.flags.Has(wire.Shared), Owner: r}
	l.requests[r.id] = r
	g.bytes += sizeOf(f.name, f.clientID)
	switch {
	case f.kind == robbed:
	case f.kind == holding:
		g.table.Hold(&r.place)
	case f.flags.Has(wire.Steal):
		for _, holder := range g.table.Steal(&r.place) {
			g.observer.settled(holder.Owner)
		}
	default:
		g.table.Enqueue(&r.place)
	}
	if f.kind == requested && r.place.Held() {
		g.grant(r, now)
	}
}

func (g *ledger) remove(r *request, now time.Time) {
	delete(r.lease.requests, r.id)
	g.bytes -= sizeOf(r.place.Name, r.clientID)
	for _, next := range g.table.Remove(&r.place) {
		g.grant(next.Owner, now)
	}
}

func (g *ledger) grant(r *request, now time.Time) {
	g.token = max(g.token+1, uint64(now.UnixMicro()))
	r.token = g.token
	g.observer.settled(r)
}

func (l *lease) inOrder() []*request {
	requests := make([]*request, 0, len(l.requests))
	for _, id := range slices.Sorted(maps.Keys(l.requests)) {
		requests = append(requests, l.requests[id])
	}
	return requests
}

// snapshot returns the facts that rebuild the ledger.
func (g *ledger) snapshot() []fact {
	facts := []fact{{kind: tokensAbove, token: g.token}}
	for _, l := range g.leases {
		facts = append(facts, fact{kind: attached, lease: l.key, epoch: l.epoch, clientID: l.clientID})
		if l.lifeline {
			facts = append(facts, fact{kind: hasLifeline, lease: l.key})
		}
		if l.absent {
			facts = append(facts, fact{kind: departed, lease: l.key})
		}
		for _, r := range l.requests {
			if !r.place.Held() && !r.place.Waiting() {
				facts = append(facts, r.fact(robbed))
			}
		}
	}
	held, pending := g.table.Snapshot()
	for _, r := range held {
		facts = append(facts, r.Owner.fact(holding))
	}
	for _, r := range pending {
		facts = append(facts, r.Owner.fact(requested))
	}
	return facts
}

func (r *request) fact(kind factKind) fact {
	return fact{
		kind: kind, lease: r.lease.key, id: r.id, token: r.token,
		flags: wire.Shared.If(r.place.Shared), name: r.place.Name, clientID: r.clientID,
	}
}
