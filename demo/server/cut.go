package server

import (
	"bufio"
	"net"
	"net/http"
	"sync"
	"time"
)

// sockets tracks each tab's socket to the arbiter, so that the demo can cut it.
type sockets struct {
	open sync.Map // tab id to *socket
	down sync.Map // the ids of the tabs that are cut off
}

// cut breaks a tab's socket with no close frame, and refuses its new ones for a while.
func (s *sockets) cut(tab string, length time.Duration, restored func()) {
	s.down.Store(tab, nil)
	if conn, ok := s.open.Load(tab); ok {
		_ = conn.(net.Conn).Close() //nolint:forcetypeassert // only sockets are stored
	}
	time.AfterFunc(length, func() {
		s.down.Delete(tab)
		restored()
	})
}

func (s *sockets) isCut(tab string) bool {
	_, cut := s.down.Load(tab)
	return cut
}

func (s *sockets) track(arbiter http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		tab := r.URL.Query().Get("tab")
		if s.isCut(tab) {
			panic(http.ErrAbortHandler)
		}
		arbiter.ServeHTTP(trackingWriter{w, s, tab}, r)
	})
}

// A trackingWriter records the socket that the arbiter hijacks from it.
type trackingWriter struct {
	http.ResponseWriter
	sockets *sockets
	tab     string
}

func (t trackingWriter) Hijack() (net.Conn, *bufio.ReadWriter, error) {
	conn, buffers, err := http.NewResponseController(t.ResponseWriter).Hijack()
	if err != nil {
		return nil, nil, err
	}
	s := &socket{conn, t.sockets, t.tab}
	t.sockets.open.Store(t.tab, s)
	return s, buffers, nil
}

type socket struct {
	net.Conn
	sockets *sockets
	tab     string
}

func (s *socket) Close() error {
	s.sockets.open.CompareAndDelete(s.tab, s)
	return s.Conn.Close()
}
