//go:build js

package main

import (
	"bytes"
	"encoding/binary"
	"math"
	"unsafe"

	"github.com/hack-pad/safejs"

	"github.com/tabonce/tabonce/internal/browser/jsx"
)

// The runtime writes most arguments straight into Go's memory, just before the call
// that takes them. That saves copying them, and crossing to JavaScript for each.
// web/src/runtime/inbox.ts is the other end.

var (
	inbox = make([]byte, 4096)
	// reserved takes the place of inbox for one call whose arguments are too large for it.
	reserved []byte
)

func addressOf(b []byte) uint32 { return uint32(uintptr(unsafe.Pointer(unsafe.SliceData(b)))) }

// reserve takes a size, and returns the address to write to.
func reserve(args []safejs.Value) any {
	reserved = make([]byte, jsx.Must(args[0].Int()))
	return addressOf(reserved)
}

// fields are numbers and strings, to be read in the order in which they were written.
type fields []byte

// takeFields takes the size of what the runtime has just written.
func takeFields(size safejs.Value) fields {
	n := jsx.Must(size.Int())
	if taken := reserved; taken != nil {
		reserved = nil
		return taken[:n]
	}
	return bytes.Clone(inbox[:n])
}

func (f *fields) take(size int) []byte {
	taken := (*f)[:size:size]
	*f = (*f)[size:]
	return taken
}

func (f *fields) number() float64 { return math.Float64frombits(binary.LittleEndian.Uint64(f.take(8))) }

func (f *fields) int() int { return int(f.number()) }

func (f *fields) bool() bool { return f.number() != 0 }

// bytes never returns nil.
func (f *fields) bytes() []byte { return f.take(f.int()) }
