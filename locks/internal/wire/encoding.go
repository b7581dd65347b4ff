package wire

import "github.com/tabonce/tabonce/locks/internal/codec"

// Append adds m to a frame.
func Append(frame []byte, m *Message) []byte {
	c := codec.Writer(frame)
	m.fields(&c)
	return c.Bytes
}

// Next decodes the first message of a frame, and returns the rest of it. Of a
// Hello in another version it reads only that version.
func Next(frame []byte) (m Message, rest []byte, err error) {
	c := codec.Reader(frame)
	m.fields(&c)
	return m, c.Bytes, c.Err
}

func (m *Message) fields(c *codec.Codec) {
	c.Byte((*uint8)(&m.Type))
	switch m.Type {
	case Hello:
		if c.Uint(&m.Version); m.Version == Timed || m.Version == WithLifelines {
			m.helloFields(c)
		}
	case Request, Declare:
		c.Uint(&m.ID)
		c.Byte((*uint8)(&m.Flags))
		c.String(&m.Name)
		c.String(&m.ClientID)
	case Release:
		c.Uint(&m.ID)
		c.Byte((*uint8)(&m.Flags))
	case Query, Released:
		c.Uint(&m.ID)
	case Welcome:
		c.String(&m.Secret)
		c.Uint(&m.Terms.LeaseMillis)
		c.Uint(&m.Terms.NameBytes)
		c.Uint(&m.Terms.Requests)
		m.idFields(c)
	case Heard:
		c.Uint(&m.Frames)
	case Granted:
		c.Uint(&m.ID)
		c.Uint(&m.Token)
	case Ended:
		c.Uint(&m.ID)
		fallthrough
	case Refused:
		c.Byte((*uint8)(&m.Code))
		c.String(&m.Reason)
	case Snapshot:
		c.Uint(&m.ID)
		m.entryFields(c)
	case Members:
		c.String(&m.Store)
		m.entryFields(c)
	case Check:
		c.Byte((*uint8)(&m.Flags))
		fallthrough
	case Gone:
		c.String(&m.Name)
	case Renew, Goodbye, OtherStore, Beat:
	default:
		c.Fail()
	}
}

func (m *Message) helloFields(c *codec.Codec) {
	c.Byte((*uint8)(&m.Flags))
	c.String(&m.Scope)
	c.String(&m.Secret)
	c.Uint(&m.Epoch)
	c.String(&m.ClientID)
	m.idFields(c)
	if m.Version == WithLifelines {
		c.Uint(&m.Token)
		c.String(&m.Name)
	}
}

func (m *Message) entryFields(c *codec.Codec) {
	codec.Len(c, &m.Entries)
	for i := range m.Entries {
		c.Byte((*uint8)(&m.Entries[i].Flags))
		c.String(&m.Entries[i].Name)
		c.String(&m.Entries[i].ClientID)
	}
}

func (m *Message) idFields(c *codec.Codec) {
	codec.Len(c, &m.IDs)
	for i := range m.IDs {
		c.Uint(&m.IDs[i])
	}
}
