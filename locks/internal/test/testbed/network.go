//go:build !js

package testbed

import (
	"bufio"
	"context"
	"errors"
	"net"
	"net/http"
	"net/http/httptest"
	"sync"
	"time"
)

var errRefused = errors.New("connection refused")

// Condition is the state of a Network.
type Condition int

// The conditions.
const (
	Up     Condition = iota
	Down             // sockets break, and dials fail
	Silent           // sockets go half open, and dials hang
)

// A Network is one client's network, as an http.RoundTripper for WebSockets.
type Network struct {
	// Set these before the first dial.
	Delay   time.Duration // each way
	Address string
	Written func(*Socket) // called after each write, in either direction

	cluster   *Cluster
	mu        sync.Mutex
	condition Condition
	sockets   []*Socket
}

// Network returns a working network with a delay of one millisecond.
func (b *Cluster) Network() *Network {
	return &Network{Delay: time.Millisecond, Address: "192.0.2.1", cluster: b}
}

// Set changes the network's condition. Sockets that it broke do not come back.
func (l *Network) Set(condition Condition) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.condition = condition
	for _, s := range l.sockets {
		switch condition {
		case Down:
			s.Cut()
		case Silent:
			s.Stall(true, true)
		case Up:
		}
	}
}

// Socket returns the newest socket, or a dead one if there is none.
func (l *Network) Socket() *Socket {
	l.mu.Lock()
	defer l.mu.Unlock()
	if len(l.sockets) == 0 {
		return &Socket{}
	}
	return l.sockets[len(l.sockets)-1]
}

// Sockets counts the connections made so far.
func (l *Network) Sockets() int {
	l.mu.Lock()
	defer l.mu.Unlock()
	return len(l.sockets)
}

// RoundTrip hands a handshake to the next replica that is running.
func (l *Network) RoundTrip(r *http.Request) (*http.Response, error) {
	time.Sleep(2 * l.Delay)
	s := &Socket{delay: l.Delay, written: l.Written}
	s.changed.L = &s.mu

	l.mu.Lock()
	condition := l.condition
	var handler http.Handler
	if condition == Up && r.Context().Err() == nil {
		if handler = l.cluster.route(s); handler != nil {
			l.sockets = append(l.sockets, s)
		}
	}
	l.mu.Unlock()
	if condition == Silent {
		<-r.Context().Done()
	}
	if handler == nil {
		return nil, errRefused
	}

	r = r.Clone(context.Background())
	r.RemoteAddr = net.JoinHostPort(l.Address, "49152")
	w := &upgrade{httptest.NewRecorder(), end{socket: s, in: &s.up, out: &s.down}, make(chan struct{})}
	go handler.ServeHTTP(w, r)
	<-w.hijacked
	response := w.Result()
	response.Body = end{socket: s, in: &s.down, out: &s.up}
	return response, nil
}

type upgrade struct {
	*httptest.ResponseRecorder
	conn     end
	hijacked chan struct{}
}

func (u *upgrade) Hijack() (net.Conn, *bufio.ReadWriter, error) {
	close(u.hijacked)
	return u.conn, bufio.NewReadWriter(bufio.NewReader(u.conn), bufio.NewWriter(u.conn)), nil
}
