// Package demo is the server's side of the demo: an API for its jobs to call,
// which counts what it is asked to do, and a feed that shows every tab those
// counts and what the other tabs did. The jobs do not coordinate through it.
package demo

import (
	"context"
	"io"
	"net/http"
	"sync"
)

const policy = "default-src 'none'; script-src 'self' 'wasm-unsafe-eval'; style-src 'self'; connect-src 'self'; " +
	"img-src 'self' data:; frame-src 'self'; frame-ancestors 'self'; base-uri 'none'; form-action 'none'"

// Config names what the demo is built on.
type Config struct {
	Page     http.Handler
	Arbiter  http.Handler
	Data     string // a folder, for the SQLite file
	Postgres string // a URL, to use in place of that
}

// A Demo is an http.Handler for the page and for everything under /demo/.
type Demo struct {
	*http.ServeMux
	io.Closer
	lines lines

	mu    sync.Mutex // guards the rooms and all that is in them
	rooms map[string]*room
}

// Open starts the demo.
func Open(ctx context.Context, cfg Config) (*Demo, error) {
	d := &Demo{ServeMux: http.NewServeMux(), rooms: map[string]*room{}}
	reports, err := d.openReports(ctx, cfg)
	if err != nil {
		return nil, err
	}
	d.Closer = reports
	d.HandleFunc("/", func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Security-Policy", policy)
		cfg.Page.ServeHTTP(w, r)
	})
	d.HandleFunc("GET /demo/feed", d.feed)
	d.HandleFunc("GET /demo/room", d.show)
	d.Handle("/demo/arbiter", d.lines.to(cfg.Arbiter))
	for tally, handler := range map[string]http.Handler{
		"cache/fetch": d.executes(rates), "cache/whole": d.executes(rates),
		"orders/poll":   d.executes(orders),
		"document/read": d.executes(document), "document/write": d.executes(document),
		"report/none": reports.plain, "report/lock": reports.plain,
		"report/marker": reports.plain, "report/marker-crash": reports.plain,
		"report/all": reports.keyed, "report/all-crash": reports.keyed,
	} {
		d.Handle("POST /demo/api/"+tally, d.counted(tally, handler))
	}
	return d, nil
}

// show answers with all that the server knows of a room.
func (d *Demo) show(w http.ResponseWriter, r *http.Request) {
	d.mu.Lock()
	var state update
	if room := d.rooms[r.URL.Query().Get("room")]; room != nil {
		state = update{room: room, Notes: room.history}
	}
	data := encode(state)
	d.mu.Unlock()
	w.Header().Set("Content-Type", "application/json")
	_, _ = w.Write(data)
}

// with calls change on the named room, and shows the result to its tabs.
func (d *Demo) with(name string, change func(*room)) {
	d.mu.Lock()
	defer d.mu.Unlock()
	r := d.room(name)
	change(r)
	r.publish()
}
