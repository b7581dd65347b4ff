package jobs

import "github.com/tabonce/tabonce/locks/internal/codec"

// A service's message on the bus is a header and any number of frames.
type header struct {
	format uint8
	name   string
	from   uint64 // the Runner
	// A leader puts its term and tab in every message, so a new tab learns of it from any of
	// them. A caller puts in the term that its calls are for, and no tab.
	term termID
	tab  string
}

type termID struct {
	id uint64 // random, and never zero
	// number orders terms. It is the time at which the term began, raised if necessary to
	// exceed every term that the leader knew of.
	number uint64
}

func (h *header) fields(c *codec.Codec) {
	c.Byte(&h.format)
	c.String(&h.name)
	c.Uint(&h.from)
	c.Uint(&h.term.id)
	c.Uint(&h.term.number)
	c.String(&h.tab)
}

// The kinds of frame.
const (
	frameAsk     = iota + 1 // to anyone: who leads?
	frameCall               // to the leader: number, method as text, arguments
	frameLeading            // the answer to frameAsk; the header names the leader
	frameMessage            // to all: data
	frameResult             // to a caller: number, value
	frameError              // to a caller: number, name as text, message
	frameBegun              // to a caller, before frameResign: its last call that began
	frameResign             // to all: the term is over
)

type frame struct {
	kind       uint8
	to, number uint64
	text       string
	data       []byte
}

func (f *frame) fields(c *codec.Codec) {
	c.Byte(&f.kind)
	c.Uint(&f.to)
	c.Uint(&f.number)
	c.String(&f.text)
	c.Slice(&f.data)
}
