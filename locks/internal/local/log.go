package local

import (
	"errors"
	"slices"

	"github.com/tabonce/tabonce/locks/internal/codec"
	"github.com/tabonce/tabonce/locks/internal/queue"
	"github.com/tabonce/tabonce/locks/internal/tickets"
	"github.com/tabonce/tabonce/locks/internal/wire"
)

// entryVersion is the version of the log's format, described in the package comment.
const entryVersion = 1

// requestOverhead is about what a request adds to a snapshot, beyond its strings.
const requestOverhead = 32

var errNewer = errors.New("the locks in IndexedDB are in a newer format")

// An op is one operation in an entry of the log. Grants are not ops, since they follow from the queue.
type op struct {
	kind opKind
	tab  string // its lifeline
	id   uint64

	flags          wire.Flags
	name, clientID string
	token          uint64
}

type opKind uint8

const (
	snapshotStart opKind = 1 // a snapshot begins; later tokens are above its token
	requested     opKind = 2
	released      opKind = 3
	queried       opKind = 4 // marks the moment that a query shows
	gone          opKind = 5 // that tab's lifeline has closed
	holding       opKind = 6 // a request holds: declared by its tab, or in a snapshot
	stolen        opKind = 7 // in a snapshot: a request whose lock was stolen
)

func (o *op) fields(c *codec.Codec) {
	c.Byte((*uint8)(&o.kind))
	c.String(&o.tab)
	c.Uint(&o.id)
	switch o.kind {
	case requested, holding, stolen:
		c.Byte((*uint8)(&o.flags))
		c.String(&o.name)
		c.String(&o.clientID)
		fallthrough
	case snapshotStart:
		c.Uint(&o.token)
	case released, queried, gone:
	default:
		c.Fail()
	}
}

// encode makes an entry. Its time, in Unix microseconds, is a floor for tokens.
func encode(micros uint64, ops []op) []byte {
	c := codec.Writer(append(make([]byte, 0, 128), entryVersion))
	c.Uint(&micros)
	for i := range ops {
		ops[i].fields(&c)
	}
	return c.Bytes
}

// A state is the result of replaying the log, so it is the same in every tab.
type state struct {
	table    queue.Table[*request]
	requests map[string]tickets.Table[*request] // by tab and id
	token    uint64
	bytes    int
}

// A request is a holder, a waiter, or a former holder whose lock was stolen. The last is kept
// until its tab releases it, so that the tab learns of the theft even from a snapshot.
type request struct {
	op
	queued queue.Request[*request]
}

// An observer is told the effects of the ops that are replayed.
type observer interface {
	// applied comes before the grants that the op causes.
	applied(*op)
	// changed is for a request that was granted, or whose lock was stolen.
	changed(*request)
}

func (s *state) replay(entry []byte, to observer) error {
	if len(entry) > 0 && entry[0] > entryVersion {
		return errNewer
	}
	var version uint8
	var micros uint64
	c := codec.Reader(entry)
	c.Byte(&version)
	for c.Uint(&micros); len(c.Bytes) > 0; {
		var o op
		if o.fields(&c); c.Err == nil {
			s.apply(&o, micros, to)
		}
	}
	return c.Err
}

func (s *state) apply(o *op, micros uint64, to observer) {
	var changed []*queue.Request[*request]
	switch o.kind {
	case snapshotStart:
		*s = state{token: o.token}
	case requested, holding, stolen:
		changed = s.add(o)
	case released:
		changed = s.remove(s.requests[o.tab][o.id])
	case gone:
		changed = s.removeTab(o.tab)
	case queried:
	}
	to.applied(o)
	for _, queued := range changed {
		if queued.Held() && queued.Owner.token == 0 {
			s.token = max(s.token+1, micros)
			queued.Owner.token = s.token
		}
		to.changed(queued.Owner)
	}
}

func (s *state) add(o *op) (changed []*queue.Request[*request]) {
	shared := o.flags.Has(wire.Shared)
	if o.flags.Has(wire.IfAvailable) && !s.table.Grantable(o.name, shared) {
		return nil
	}
	r := &request{op: *o}
	r.queued = queue.Request[*request]{Name: o.name, Shared: shared, Owner: r}
	if s.requests == nil {
		s.requests = map[string]tickets.Table[*request]{}
	}
	if s.requests[o.tab] == nil {
		s.requests[o.tab] = tickets.Table[*request]{}
	}
	s.requests[o.tab][o.id] = r
	s.bytes += r.size()
	switch {
	case o.kind == stolen:
	case o.kind == holding:
		s.table.Hold(&r.queued)
		s.token = max(s.token, o.token)
	case o.flags.Has(wire.Steal):
		changed = s.table.Steal(&r.queued)
	default:
		if s.table.Enqueue(&r.queued); !r.queued.Held() {
			return nil
		}
	}
	return append(changed, &r.queued)
}

func (r *request) size() int { return requestOverhead + len(r.name) + len(r.clientID) }

func (s *state) remove(r *request) (granted []*queue.Request[*request]) {
	if r == nil {
		return nil
	}
	if delete(s.requests[r.tab], r.id); len(s.requests[r.tab]) == 0 {
		delete(s.requests, r.tab)
	}
	s.bytes -= r.size()
	return s.table.Remove(&r.queued)
}

// removeTab goes from the newest request, so that the tab is not granted what it is giving up.
func (s *state) removeTab(tab string) (granted []*queue.Request[*request]) {
	for _, r := range slices.Backward(s.requests[tab].InOrder()) {
		granted = append(granted, s.remove(r)...)
	}
	return granted
}

// snapshot returns the ops that rebuild the state.
func (s *state) snapshot() []op {
	ops := []op{{kind: snapshotStart, token: s.token}}
	add := func(kind opKind, r *request) {
		o := r.op
		o.kind, o.flags = kind, o.flags&wire.Shared
		ops = append(ops, o)
	}
	held, pending := s.table.Snapshot()
	for _, queued := range held {
		add(holding, queued.Owner)
	}
	for _, queued := range pending {
		add(requested, queued.Owner)
	}
	for _, requests := range s.requests {
		for _, r := range requests {
			if !r.queued.Held() && !r.queued.Waiting() {
				add(stolen, r)
			}
		}
	}
	return ops
}
