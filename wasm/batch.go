//go:build js

package main

import (
	"encoding/binary"
	"math"
	"sync"
	"unsafe"
)

// Calls, messages and outbox items come in bursts, and crossing between Go and JavaScript
// costs more than handling one. So each is a packet, and packets cross in batches.

// These match PacketKind in web/src/runtime/batch.ts, which says what each carries.
const (
	packetCall = iota
	packetEnqueue
	packetAccept
	packetMessage
	packetResult
	packetThrown
	packetFailed
	packetLeader
)

type packet struct {
	kind   uint32
	id     int
	number float64
	text   string
	data   []byte
}

var (
	outgoingMu sync.Mutex
	outgoing   []packet
)

// send adds a packet to the batch, which leaves once the goroutines that are ready have
// run. Its data must not change until then.
func send(p packet) {
	outgoingMu.Lock()
	defer outgoingMu.Unlock()
	if outgoing == nil {
		go flush()
	}
	outgoing = append(outgoing, p)
}

// flush passes only the address and size of each packet's text and data.
func flush() {
	outgoingMu.Lock()
	defer outgoingMu.Unlock()
	const headerSize = 32
	headers := make([]byte, 0, headerSize*len(outgoing))
	for _, p := range outgoing {
		text := unsafe.Slice(unsafe.StringData(p.text), len(p.text))
		headers = binary.LittleEndian.AppendUint64(headers, math.Float64bits(p.number))
		for _, word := range [...]uint32{p.kind, uint32(p.id), addressOf(text), uint32(len(text)), addressOf(p.data), uint32(len(p.data))} {
			headers = binary.LittleEndian.AppendUint32(headers, word)
		}
	}
	notifyBytes(0, 0, headers)
	outgoing = nil
}

func (f *fields) packet() packet {
	return packet{uint32(f.int()), f.int(), f.number(), string(f.bytes()), f.bytes()}
}
