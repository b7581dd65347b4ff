package arbiter

import (
	"fmt"

	"github.com/tabonce/tabonce/locks/internal/codec"
	"github.com/tabonce/tabonce/locks/internal/wire"
)

// entryVersion is the version of the log's format, described in the package comment.
const entryVersion = 3

// A header starts each entry, and ops fill the rest.
type header struct {
	version uint8
	// snapshot is 1 if the ops rebuild the whole state, so that earlier entries can
	// be deleted. A reader that has replayed those entries skips it.
	snapshot uint8
	micros   uint64 // the store's time
}

func (h *header) fields(c *codec.Codec) {
	c.Byte(&h.version)
	c.Byte(&h.snapshot)
	c.Uint(&h.micros)
}

func readHeader(c *codec.Codec) (h header, err error) {
	if h.fields(c); h.version > entryVersion {
		return h, fmt.Errorf("the scope is stored in format %d, and this arbiter knows only %d", h.version, entryVersion)
	}
	return h, c.Err
}

// An op is one change to a scope's state. A grant is not an op, since replaying
// the requests and releases gives the same grants.
type op struct {
	kind  opKind
	lease leaseKey

	epoch    uint64
	id       uint64
	flags    wire.Flags
	name     string
	clientID string
	token    uint64
}

type opKind uint8

const (
	opMinToken opKind = 1  // later tokens are higher than this one
	opAttach   opKind = 2  // a lease began, or resumed on a new connection
	opHeard    opKind = 3  // the page sent a message
	opPong     opKind = 4  // the page's browser answered a ping
	opAbsent   opKind = 5  // the lease's connection ended or fell silent
	opEnd      opKind = 6  // the lease is over
	opRequest  opKind = 7  // a request joined the queue, or stole the lock
	opRelease  opKind = 8  // a request was released or aborted
	opHold     opKind = 9  // a request holds: declared by its tab, or in a snapshot
	opStolen   opKind = 10 // in a snapshot: a request whose lock was stolen
	opLifeline opKind = 11 // the lease belongs to a tab with a lifeline

	// These belong to the scope, and name no lease.
	opSkipSync  opKind = 12 // names the store identity under which grants are not synced; an empty name ends that
	opLost      opKind = 13 // the store may have lost grants that tabs still hold
	opRecovered opKind = 14 // every live tab has since declared its holds
)

func (k opKind) hasLease() bool { return k != opMinToken && k < opSkipSync }

func (o *op) fields(c *codec.Codec) {
	if c.Byte((*uint8)(&o.kind)); o.kind.hasLease() {
		c.Fixed(o.lease[:])
	}
	switch o.kind {
	case opMinToken:
		c.Uint(&o.token)
	case opSkipSync:
		c.String(&o.name)
	case opAttach:
		c.Uint(&o.epoch)
		c.String(&o.clientID)
	case opHold:
		c.Uint(&o.token)
		fallthrough
	case opRequest, opStolen:
		c.Uint(&o.id)
		c.Byte((*uint8)(&o.flags))
		c.String(&o.name)
		c.String(&o.clientID)
	case opRelease:
		c.Uint(&o.id)
	case opHeard, opPong, opAbsent, opEnd, opLifeline, opLost, opRecovered:
	default:
		c.Fail()
	}
}
