package server

import (
	"bufio"
	"net"
	"net/http"
	"sync"
	"time"
)

// lines are the tabs' sockets to the arbiter, kept where the demo can cut them.
type lines struct {
	open sync.Map // tab id to *line
	down sync.Map // tab id to nothing
}

// cut breaks a tab's socket with no close frame, and each new one for a while.
func (l *lines) cut(tab string, length time.Duration, mended func()) {
	l.down.Store(tab, nil)
	if conn, ok := l.open.Load(tab); ok {
		_ = conn.(net.Conn).Close() //nolint:forcetypeassert // only lines are stored
	}
	time.AfterFunc(length, func() {
		l.down.Delete(tab)
		mended()
	})
}

func (l *lines) isCut(tab string) bool {
	_, cut := l.down.Load(tab)
	return cut
}

func (l *lines) to(arbiter http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		tab := r.URL.Query().Get("tab")
		if l.isCut(tab) {
			panic(http.ErrAbortHandler)
		}
		arbiter.ServeHTTP(tap{w, l, tab}, r)
	})
}

// A tap sees the socket that a handler takes over.
type tap struct {
	http.ResponseWriter
	lines *lines
	tab   string
}

func (t tap) Hijack() (net.Conn, *bufio.ReadWriter, error) {
	conn, buffers, err := http.NewResponseController(t.ResponseWriter).Hijack()
	if err != nil {
		return nil, nil, err
	}
	l := &line{conn, t.lines, t.tab}
	t.lines.open.Store(t.tab, l)
	return l, buffers, nil
}

type line struct {
	net.Conn
	lines *lines
	tab   string
}

func (l *line) Close() error {
	l.lines.open.CompareAndDelete(l.tab, l)
	return l.Conn.Close()
}
