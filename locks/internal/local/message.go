package local

import "github.com/tabonce/tabonce/locks/internal/codec"

// A message goes straight from one tab to another. It only saves time: a tab that
// misses one learns the same from the log or from a probe.
type message struct {
	kind messageKind
	from string // the sender's lifeline

	// These belong to a grant.
	generation string
	id, token  uint64
}

const maxPingedBy = 64

type messageKind uint8

const (
	wakeMessage    messageKind = iota // the log has news, or cannot be written
	grantMessage                      // the log gives the receiver a lock
	pingMessage                       // asks whether the receiver is running, and to be sent its goodbye
	pongMessage                       // answers a ping
	goodbyeMessage                    // the sender is closing its lifeline
)

func (m *message) fields(c *codec.Codec) {
	version := uint8(entryVersion)
	if c.Byte(&version); version != entryVersion {
		c.Fail()
	}
	c.Byte((*uint8)(&m.kind))
	c.String(&m.from)
	c.String(&m.generation)
	c.Uint(&m.id)
	c.Uint(&m.token)
}

func (m message) encode() []byte {
	c := codec.Writer(make([]byte, 0, 80))
	m.fields(&c)
	return c.Bytes
}

func (s *session) send(tab string, m message) {
	m.from = s.id
	s.browser.Send(tab, m.encode())
}

// Receive takes a message from Browser.Send.
func (c *Client) Receive(data []byte) {
	c.mu.Lock()
	defer c.mu.Unlock()
	var m message
	reader := codec.Reader(data)
	if m.fields(&reader); reader.Err != nil {
		m = message{kind: wakeMessage}
	}
	switch s := c.session; {
	case s == nil || c.frozen:
	case m.kind == pingMessage:
		if len(s.pingedBy) == maxPingedBy {
			clear(s.pingedBy) // most are gone, and a goodbye only saves time
		}
		s.pingedBy[m.from] = true
		s.send(m.from, message{kind: pongMessage})
	case m.kind == pongMessage:
		s.receivePong(m.from)
	case m.kind == goodbyeMessage:
		s.peer(m.from).saidGoodbye = true
		s.withdrawTab(m.from)
	case m.kind != grantMessage || m.generation != s.generation:
		s.wake()
	case c.tickets[m.id] != nil:
		c.tickets[m.id].grant(m.token)
	}
}

func (s *session) wake() {
	waits := s.has(waiting)
	if waits && s.active && s.failures == 0 {
		s.add(op{kind: queried, tab: s.id}) // only a write finds out that the disk is full
	}
	if waits || len(s.unwritten) == 0 { // else two tabs that cannot write would wake each other for ever
		s.sync()
	}
}
