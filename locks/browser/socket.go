//go:build js

package browser

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"github.com/hack-pad/safejs"

	"github.com/tabonce/tabonce/internal/browser/jsx"
	"github.com/tabonce/tabonce/locks/remote"
)

// smallFrame is the size below which received frames share one buffer.
const smallFrame = 256

var errText = remote.Permanent(errors.New("the server is not an arbiter: it sent text"))

// A socket is one WebSocket, as a remote.Conn.
type socket struct {
	cancel context.CancelFunc
	opened chan struct{}
	ended  chan error

	mu       sync.Mutex
	closed   bool
	ws, send safejs.Value
	unlisten []func()
}

func (s *socket) connect(url string, received func([]byte)) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closed {
		return nil
	}
	ws, err := jsx.Global("WebSocket").New(url)
	if err != nil {
		return jsx.Wrap(err)
	}
	_ = ws.Set("binaryType", "arraybuffer")
	s.ws, s.send = ws, jsx.Bind(ws, "send")
	s.opened, s.ended = make(chan struct{}), make(chan error, 1)

	view, incoming := jsx.Global("Uint8Array"), make([]byte, smallFrame)
	s.unlisten = []func(){
		jsx.Listen(ws, "open", func(safejs.Value) { close(s.opened) }),
		jsx.Listen(ws, "message", func(e safejs.Value) {
			data := jsx.Get(e, "data")
			if data.Type() != safejs.TypeObject {
				s.end(errText)
				return
			}
			array := jsx.Must(view.New(data))
			frame := incoming[:jsx.Must(safejs.CopyBytesToGo(incoming, array))]
			if len(frame) == smallFrame {
				frame, _ = jsx.GoBytes(array)
			}
			received(frame)
		}),
		// No close event follows the error of a socket that a policy forbids.
		jsx.Listen(ws, "error", func(safejs.Value) { s.end(errors.New("the connection to the arbiter failed")) }),
		jsx.Listen(ws, "close", func(e safejs.Value) {
			s.end(fmt.Errorf("the connection to the arbiter closed with code %d", jsx.Must(jsx.Get(e, "code").Int())))
		}),
	}
	return nil
}

func (s *socket) end(err error) {
	select {
	case s.ended <- err:
	default:
	}
}

// Send implements remote.Conn. The client calls it under its own lock.
func (s *socket) Send(frame []byte) {
	jsx.Must(s.send.Invoke(jsx.Bytes(frame))) // throws only before the socket has opened
}

// Close implements remote.Conn.
func (s *socket) Close() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.cancel()
	if !s.closed && !s.ws.IsUndefined() {
		for _, stop := range s.unlisten {
			stop()
		}
		jsx.Must(s.ws.Call("close"))
	}
	s.closed = true
}
