package arbiter

import (
	"fmt"

	"github.com/tabonce/tabonce/locks/internal/codec"
	"github.com/tabonce/tabonce/locks/internal/wire"
)

// entryVersion is the version of the log's format, described in docs/formats.md.
const entryVersion = 2

// A header starts each entry, and facts fill the rest.
type header struct {
	version uint8
	// snapshot is 1 if the facts rebuild the whole state, so that earlier
	// entries can go. Whoever has read those skips it.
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

// A fact is one decision. Grants are not facts: they follow from the queue.
type fact struct {
	kind  factKind
	lease leaseKey

	epoch    uint64
	id       uint64
	flags    wire.Flags
	name     string
	clientID string
	token    uint64
}

type factKind uint8

const (
	tokensAbove factKind = 1  // later tokens are higher than this one
	attached    factKind = 2  // a lease began, or resumed on a new connection
	heard       factKind = 3  // the page spoke
	ponged      factKind = 4  // its browser answered for it
	departed    factKind = 5  // its connection ended or fell silent
	ended       factKind = 6  // the lease is over
	requested   factKind = 7  // a request joined the queue, or stole the lock
	released    factKind = 8  // a request was withdrawn
	holding     factKind = 9  // a request holds: declared by its tab, or in a snapshot
	robbed      factKind = 10 // in a snapshot: a request whose lock was stolen
	hasLifeline factKind = 11 // the lease belongs to a tab with a lifeline
)

func (f *fact) fields(c *codec.Codec) {
	if c.Byte((*uint8)(&f.kind)); f.kind == tokensAbove {
		c.Uint(&f.token)
		return
	}
	c.Fixed(f.lease[:])
	switch f.kind {
	case attached:
		c.Uint(&f.epoch)
		c.String(&f.clientID)
	case holding:
		c.Uint(&f.token)
		fallthrough
	case requested, robbed:
		c.Uint(&f.id)
		c.Byte((*uint8)(&f.flags))
		c.String(&f.name)
		c.String(&f.clientID)
	case released:
		c.Uint(&f.id)
	case heard, ponged, departed, ended, hasLifeline:
	default:
		c.Fail()
	}
}
