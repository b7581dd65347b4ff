// Package codec reads and writes the binary fields of the wire protocol and of
// the arbiter's log. A record lists its fields once, for both directions.
package codec

import (
	"encoding/binary"
	"errors"
)

// ErrMalformed means that the bytes are not a record of the format.
var ErrMalformed = errors.New("malformed data")

// A Codec either appends fields to its bytes or consumes them. After a failed
// read, further reads do nothing.
type Codec struct {
	Bytes   []byte
	reading bool
	Err     error
}

// Writer returns a Codec that appends to buf.
func Writer(buf []byte) Codec { return Codec{Bytes: buf} }

// Reader returns a Codec that consumes data.
func Reader(data []byte) Codec { return Codec{Bytes: data, reading: true} }

// Fail marks the input as malformed.
func (c *Codec) Fail() { c.Bytes, c.Err = nil, ErrMalformed }

// Uint is an unsigned LEB128 number.
func (c *Codec) Uint(v *uint64) {
	if !c.reading {
		c.Bytes = binary.AppendUvarint(c.Bytes, *v)
		return
	}
	value, n := binary.Uvarint(c.Bytes)
	if n <= 0 {
		c.Fail()
		return
	}
	*v, c.Bytes = value, c.Bytes[n:]
}

// Byte is one byte.
func (c *Codec) Byte(v *uint8) {
	if !c.reading {
		c.Bytes = append(c.Bytes, *v)
	} else if b := c.take(1); b != nil {
		*v = b[0]
	}
}

// Fixed is exactly len(v) bytes.
func (c *Codec) Fixed(v []byte) {
	if c.reading {
		copy(v, c.take(uint64(len(v))))
	} else {
		c.Bytes = append(c.Bytes, v...)
	}
}

// String is a length and that many bytes.
func (c *Codec) String(v *string) {
	n := uint64(len(*v))
	c.Uint(&n)
	if c.reading {
		*v = string(c.take(n))
	} else {
		c.Bytes = append(c.Bytes, *v...)
	}
}

// Slice is String for bytes. What it reads shares memory with the input.
func (c *Codec) Slice(v *[]byte) {
	n := uint64(len(*v))
	c.Uint(&n)
	if c.reading {
		*v = c.take(n)
	} else {
		c.Bytes = append(c.Bytes, *v...)
	}
}

// Len is the length of a list, whose items the caller goes on to read or write.
func Len[T any](c *Codec, list *[]T) {
	n := uint64(len(*list))
	c.Uint(&n)
	switch {
	case !c.reading || n == 0:
	case n > uint64(len(c.Bytes)): // every item takes a byte, which bounds the allocation
		c.Fail()
	default:
		*list = make([]T, n)
	}
}

func (c *Codec) take(n uint64) []byte {
	if n > uint64(len(c.Bytes)) {
		c.Fail()
		return nil
	}
	taken := c.Bytes[:n]
	c.Bytes = c.Bytes[n:]
	return taken
}
