//go:build js

package main

import (
	"encoding/binary"
	"math"
	"sync"

	"github.com/tabonce/tabonce/internal/browser/jsx"
)

// Calls, messages and items come in bursts, and a crossing between Go and JavaScript
// costs more than each. So they cross packed together, as letters.

// These match Kind in web/src/runtime/mail.ts, which says what each carries.
const (
	letterCall = iota
	letterEnqueue
	letterAccept
	letterMessage
	letterResult
	letterThrown
	letterFailed
	letterLeader
)

type letter struct {
	kind   uint32
	id     int
	number float64
	text   string
	data   []byte
}

const letterHead = 24

var (
	littleEndian = binary.LittleEndian

	// mailMu guards outgoing, inFlight and each term's requests. Even in WebAssembly
	// another goroutine can run in mid-statement, when an allocation starts a collection.
	mailMu   sync.Mutex
	outgoing []byte
)

func flush() {
	mailMu.Lock()
	defer mailMu.Unlock()
	tell(0, jsx.Bytes(outgoing))
	outgoing = nil
}

// send has a letter leave once the goroutines that are ready have run.
func send(l letter) {
	mailMu.Lock()
	defer mailMu.Unlock()
	if outgoing == nil {
		go flush()
	}
	var head [letterHead]byte
	littleEndian.PutUint32(head[0:], l.kind)
	littleEndian.PutUint32(head[4:], uint32(l.id))
	littleEndian.PutUint64(head[8:], math.Float64bits(l.number))
	littleEndian.PutUint32(head[16:], uint32(len(l.text)))
	littleEndian.PutUint32(head[20:], uint32(len(l.data)))
	outgoing = append(append(append(outgoing, head[:]...), l.text...), l.data...)
}

func unpack(packed []byte) (_ letter, rest []byte) {
	text := letterHead + littleEndian.Uint32(packed[16:])
	end := text + littleEndian.Uint32(packed[20:])
	return letter{
		littleEndian.Uint32(packed), int(littleEndian.Uint32(packed[4:])), math.Float64frombits(littleEndian.Uint64(packed[8:])),
		string(packed[letterHead:text]), packed[text:end],
	}, packed[end:]
}
