package local

import "github.com/tabonce/tabonce/locks/internal/codec"

// A grant tells a tab that the log gives it a lock, which spares it a read. The
// only other message is an empty one, which says to go and look.
type grant struct {
	generation string
	id, token  uint64
}

func (g *grant) fields(c *codec.Codec) {
	version := uint8(entryVersion)
	if c.Byte(&version); version != entryVersion {
		c.Fail()
	}
	c.String(&g.generation)
	c.Uint(&g.id)
	c.Uint(&g.token)
}

func (g *grant) encode() []byte {
	c := codec.Writer(nil)
	g.fields(&c)
	return c.Bytes
}

// Receive takes a message from Browser.Send.
func (c *Client) Receive(message []byte) {
	c.mu.Lock()
	defer c.mu.Unlock()
	var g grant
	reader := codec.Reader(message)
	g.fields(&reader)
	switch s := c.session; {
	case s == nil || c.frozen:
	case reader.Err != nil || g.generation != s.generation:
		if s.active && s.failures == 0 && c.has(waiting) {
			s.add(op{kind: queried, tab: s.id}) // only a write finds out that the disk is full
		}
		if len(s.unwritten) == 0 || c.has(waiting) { // else two tabs that cannot write would wake each other for ever
			s.sync()
		}
	case c.tickets[g.id] != nil:
		c.tickets[g.id].grant(g.token)
	}
}
