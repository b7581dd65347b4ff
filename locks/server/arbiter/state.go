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

// A state is a scope's leases and requests. The same ops give the same state on
// every replica, tokens included.
type state struct {
	leases    map[leaseKey]*lease
	table     queue.Table[*request]
	token     uint64 // the last one given out
	bytes     int
	lifelines int // how many of the leases have one

	unsyncedStore string // the store's identity when the scope stopped syncing grants; empty if it syncs
	grantsLost    bool   // grants may have been lost, and tabs have yet to declare their holds

	heard    time.Time // when any tab was last heard
	silence  time.Duration
	observer observer
}

// An observer is told what ops lead to, whichever replica recorded them.
type observer interface {
	requestChanged(*request) // granted or stolen
	leaseDetached(*lease)    // from its connection, because it resumed or ended
	leaseEnded(*lease)
	leaseAbsent()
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

// A request is a holder, a waiter, or a former holder whose lock was stolen. The
// last is kept until its tab releases it, so that a tab which reconnects still
// learns of the theft, and does not run a steal twice.
type request struct {
	node     queue.Request[*request]
	lease    *lease
	id       uint64
	clientID string
	token    uint64
}

func sizeOf(name, clientID string) int { return requestOverhead + len(name) + len(clientID) }

func (st *state) size() int { return st.bytes + len(st.leases)*requestOverhead }

func (st *state) apply(o *op, now time.Time) error {
	l := st.leases[o.lease]
	if l == nil && o.kind.hasLease() && o.kind != opAttach {
		return errInconsistent
	}
	switch o.kind {
	case opMinToken:
		st.token = max(st.token, o.token)
	case opAttach:
		st.attach(l, o, now)
	case opHeard:
		st.hear(l, now)
	case opPong:
		st.hear(l, now)
		l.asleep = true
	case opAbsent:
		l.absent = true
		st.observer.leaseAbsent()
	case opLifeline:
		if !l.lifeline {
			l.lifeline = true
			st.lifelines++
		}
	case opSkipSync:
		st.unsyncedStore = o.name
	case opLost, opRecovered:
		st.grantsLost = o.kind == opLost
	case opEnd:
		st.end(l, now)
	case opRequest, opHold, opStolen:
		if l.requests[o.id] != nil {
			return errInconsistent
		}
		st.add(l, o, now)
	case opRelease:
		if l.requests[o.id] == nil {
			return errInconsistent
		}
		st.remove(l.requests[o.id], now)
	}
	return nil
}

func (st *state) attach(l *lease, o *op, now time.Time) {
	if l == nil {
		l = &lease{key: o.lease, requests: map[uint64]*request{}}
		st.leases[l.key] = l
	}
	st.observer.leaseDetached(l)
	l.epoch, l.clientID = o.epoch, o.clientID
	st.hear(l, now)
}

func (st *state) hear(l *lease, now time.Time) {
	st.noteActivity(now)
	l.heard, l.absent, l.asleep = now, false, false
}

// noteActivity records that some tab was heard. If none was for a while, or the
// clock was set back, it renews every timed lease, since the arbiter or its network was probably at fault.
func (st *state) noteActivity(now time.Time) {
	if gap := now.Sub(st.heard); gap > st.silence || gap < 0 {
		st.renewAll(now)
	}
	st.heard = now
}

func (st *state) renewAll(now time.Time) {
	for _, l := range st.leases {
		if l.timed() {
			l.heard = now
		}
	}
}

func (st *state) end(l *lease, now time.Time) {
	st.observer.leaseDetached(l)
	// Newest first, so that the lease is not granted what it is giving up.
	for _, r := range slices.Backward(l.inOrder()) {
		st.remove(r, now)
	}
	delete(st.leases, l.key)
	if l.lifeline {
		st.lifelines--
	}
	st.observer.leaseEnded(l)
}

func (st *state) add(l *lease, o *op, now time.Time) {
	r := &request{lease: l, id: o.id, clientID: o.clientID, token: o.token}
	r.node = queue.Request[*request]{Name: o.name, Shared: o.flags.Has(wire.Shared), Owner: r}
	l.requests[r.id] = r
	st.bytes += sizeOf(o.name, o.clientID)
	switch {
	case o.kind == opStolen:
	case o.kind == opHold:
		st.table.Hold(&r.node)
	case o.flags.Has(wire.Steal):
		for _, holder := range st.table.Steal(&r.node) {
			st.observer.requestChanged(holder.Owner)
		}
	default:
		st.table.Enqueue(&r.node)
	}
	if o.kind == opRequest && r.node.Held() {
		st.grant(r, now)
	}
}

func (st *state) remove(r *request, now time.Time) {
	delete(r.lease.requests, r.id)
	st.bytes -= sizeOf(r.node.Name, r.clientID)
	for _, next := range st.table.Remove(&r.node) {
		st.grant(next.Owner, now)
	}
}

func (st *state) grant(r *request, now time.Time) {
	st.token = max(st.token+1, uint64(now.UnixMicro()))
	r.token = st.token
	st.observer.requestChanged(r)
}

func (l *lease) inOrder() []*request {
	requests := make([]*request, 0, len(l.requests))
	for _, id := range slices.Sorted(maps.Keys(l.requests)) {
		requests = append(requests, l.requests[id])
	}
	return requests
}

// snapshot returns the ops that rebuild the state.
func (st *state) snapshot() []op {
	ops := []op{{kind: opMinToken, token: st.token}}
	if st.unsyncedStore != "" {
		ops = append(ops, op{kind: opSkipSync, name: st.unsyncedStore})
	}
	if st.grantsLost {
		ops = append(ops, op{kind: opLost})
	}
	for _, l := range st.leases {
		ops = append(ops, op{kind: opAttach, lease: l.key, epoch: l.epoch, clientID: l.clientID})
		if l.lifeline {
			ops = append(ops, op{kind: opLifeline, lease: l.key})
		}
		if l.absent {
			ops = append(ops, op{kind: opAbsent, lease: l.key})
		}
		for _, r := range l.requests {
			if !r.node.Held() && !r.node.Waiting() {
				ops = append(ops, r.op(opStolen))
			}
		}
	}
	held, pending := st.table.Snapshot()
	for _, r := range held {
		ops = append(ops, r.Owner.op(opHold))
	}
	for _, r := range pending {
		ops = append(ops, r.Owner.op(opRequest))
	}
	return ops
}

func (r *request) op(kind opKind) op {
	return op{
		kind: kind, lease: r.lease.key, id: r.id, token: r.token,
		flags: wire.Shared.If(r.node.Shared), name: r.node.Name, clientID: r.clientID,
	}
}
