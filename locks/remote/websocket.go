//go:build !js

package remote

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"sync"
	"time"

	"github.com/coder/websocket"
)

// flushTimeout bounds the wait for a closing connection's last frames.
const flushTimeout = time.Second

// WebSocket is the Transport of programs that do not run in a browser.
type WebSocket struct {
	// URL is where the arbiter is mounted: ws, wss, http or https.
	URL string
	// Scope is a secret that the clients which share locks have in common. It
	// is not needed with Config.AcrossDevices.
	Scope string
	// Header goes with each handshake, for instance to name a user.
	Header http.Header
	// HTTPClient defaults to http.DefaultClient.
	HTTPClient *http.Client
}

// Dial implements Transport.
func (w WebSocket) Dial(listener Listener) Conn {
	ctx, abort := context.WithCancel(context.Background())
	s := &socket{abort: abort}
	go func() {
		defer abort()
		listener.Closed(s.serve(ctx, w, listener))
	}()
	return s
}

// A socket writes from a goroutine that lives only while frames are queued.
type socket struct {
	abort context.CancelFunc

	mu              sync.Mutex
	conn            *websocket.Conn
	queued          [][]byte
	writing, closed bool
}

func (s *socket) serve(ctx context.Context, w WebSocket, listener Listener) error {
	if u, err := url.Parse(w.URL); err != nil || u.Host == "" {
		return Permanent(fmt.Errorf("the arbiter's URL %q is not absolute", w.URL))
	}
	//nolint:bodyclose // Dial closes it.
	conn, response, err := websocket.Dial(ctx, w.URL, &websocket.DialOptions{HTTPClient: w.HTTPClient, HTTPHeader: w.Header})
	if err != nil {
		if response != nil {
			return StatusError(w.URL, response.StatusCode)
		}
		return err
	}
	context.AfterFunc(ctx, func() { _ = conn.CloseNow() })
	conn.SetReadLimit(-1) // a snapshot is as large as the arbiter lets a scope be
	s.mu.Lock()
	s.conn = conn
	s.mu.Unlock()

	listener.Opened(w.Scope)
	for {
		_, frame, err := conn.Read(context.WithoutCancel(ctx))
		if err != nil {
			return err
		}
		listener.Received(frame)
	}
}

func (s *socket) Send(frame []byte) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.queued = append(s.queued, frame)
	if !s.writing {
		s.writing = true
		go s.write()
	}
}

func (s *socket) Close() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.closed = true
	if s.writing {
		time.AfterFunc(flushTimeout, s.abort)
	} else {
		s.abort()
	}
}

func (s *socket) write() {
	for frames := s.next(); frames != nil; frames = s.next() {
		for _, frame := range frames {
			if s.conn.Write(context.Background(), websocket.MessageBinary, frame) != nil {
				s.abort()
			}
		}
	}
}

func (s *socket) next() (frames [][]byte) {
	s.mu.Lock()
	defer s.mu.Unlock()
	frames, s.queued = s.queued, nil
	s.writing = frames != nil
	if s.closed && !s.writing {
		s.abort()
	}
	return frames
}
