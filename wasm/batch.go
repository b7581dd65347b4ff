//go:build js

package main

import (
	"encoding/binary"
	"math"
	"sync"

	"github.com/tabonce/tabonce/internal/browser/jsx"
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

const packetHeader = 24

var (
	littleEndian = binary.LittleEndian

	outgoingMu sync.Mutex
	outgoing   []byte
)

func flush() {
	outgoingMu.Lock()
	defer outgoingMu.Unlock()
	notify(0, jsx.Bytes(outgoing))
	outgoing = nil
}

// send adds a packet to the batch, which leaves once the goroutines that are ready have
// run.
func send(p packet) {
	outgoingMu.Lock()
	defer outgoingMu.Unlock()
	if outgoing == nil {
		go flush()
	}
	var header [packetHeader]byte
	littleEndian.PutUint32(header[0:], p.kind)
	littleEndian.PutUint32(header[4:], uint32(p.id))
	littleEndian.PutUint64(header[8:], math.Float64bits(p.number))
	littleEndian.PutUint32(header[16:], uint32(len(p.text)))
	littleEndian.PutUint32(header[20:], uint32(len(p.data)))
	outgoing = append(append(append(outgoing, header[:]...), p.text...), p.data...)
}

func unpack(batch []byte) (_ packet, rest []byte) {
	text := packetHeader + littleEndian.Uint32(batch[16:])
	end := text + littleEndian.Uint32(batch[20:])
	return packet{
		littleEndian.Uint32(batch), int(littleEndian.Uint32(batch[4:])), math.Float64frombits(littleEndian.Uint64(batch[8:])),
		string(batch[packetHeader:text]), batch[text:end],
	}, batch[end:]
}
