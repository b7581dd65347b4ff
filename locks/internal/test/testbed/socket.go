//go:build !js

package testbed

import (
	"io"
	"net"
	"slices"
	"sync"
	"time"
)

// socketBuffer is how much a writer can get ahead of its reader.
const socketBuffer = 64 << 10

// A Socket is a TCP connection in memory: ordered, delayed and breakable.
type Socket struct {
	delay   time.Duration
	written func(*Socket) // called after each write

	mu       sync.Mutex
	changed  sync.Cond
	up, down flow // up is from the tab
}

type flow struct {
	packets []packet
	bytes   int
	stalled bool
	closed  bool // the reading end is closed
}

// A packet with no data is the end of the stream.
type packet struct {
	data []byte
	due  time.Time
}

func (s *Socket) change(apply func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	apply()
	s.changed.Broadcast()
}

// Cut breaks the connection at both ends, and loses what is on its way.
func (s *Socket) Cut() { s.change(func() { s.up.closed, s.down.closed = true, true }) }

// Stall holds back, or lets go, what travels to the arbiter and from it.
// Neither end is told: stalled both ways, the socket is half open.
func (s *Socket) Stall(up, down bool) { s.change(func() { s.up.stalled, s.down.stalled = up, down }) }

// GoAway sends close code 1001 for the tab, which sees its socket break.
func (s *Socket) GoAway() {
	s.change(func() {
		if !s.down.closed {
			s.send(&s.up, []byte{0x88, 0x82, 0, 0, 0, 0, 0x03, 0xe9})
			s.closeEnd(&s.down, &s.up)
		}
	})
}

func (s *Socket) send(out *flow, data []byte) {
	if !out.closed {
		out.packets = append(out.packets, packet{data, time.Now().Add(s.delay)})
		out.bytes += len(data)
		time.AfterFunc(s.delay, func() { s.change(func() {}) })
	}
}

func (s *Socket) closeEnd(in, out *flow) {
	in.closed = true
	s.send(out, nil)
}

// An end is one side of a Socket.
type end struct {
	net.Conn // nil: a WebSocket needs only the methods below
	socket   *Socket
	in, out  *flow
}

func (e end) Read(p []byte) (int, error) {
	s, in := e.socket, e.in
	s.mu.Lock()
	defer s.mu.Unlock()
	for !in.closed && (in.stalled || len(in.packets) == 0 || time.Now().Before(in.packets[0].due)) {
		s.changed.Wait()
	}
	if in.closed {
		return 0, net.ErrClosed
	}
	next := &in.packets[0]
	if next.data == nil {
		return 0, io.EOF
	}
	n := copy(p, next.data)
	in.bytes -= n
	if next.data = next.data[n:]; len(next.data) == 0 {
		in.packets = in.packets[1:]
	}
	s.changed.Broadcast()
	return n, nil
}

func (e end) Write(p []byte) (n int, err error) {
	s := e.socket
	s.change(func() {
		for e.out.bytes >= socketBuffer && !e.in.closed && (!e.out.closed || e.out.stalled) {
			s.changed.Wait()
		}
		if e.in.closed {
			err = net.ErrClosed
		} else if n = len(p); n > 0 {
			s.send(e.out, slices.Clone(p))
		}
	})
	if n > 0 && s.written != nil {
		s.written(s)
	}
	return n, err
}

func (e end) Close() error {
	e.socket.change(func() { e.socket.closeEnd(e.in, e.out) })
	return nil
}
