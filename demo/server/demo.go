// Package server is the server's side of the demo: an API for its jobs to call,
// which counts what it is asked to do, and a feed that shows every tab those
// counts and what the other tabs did. The jobs do not coordinate through it.
//
// Each browser profile is a visitor. Settings and counts are in the table demo_rooms,
// with a row for each visitor and back end. Like the reports, these rows are never
// deleted, and replicas overwrite each other's. The log, the timeline and armed faults
// end with the server.
package server

import (
	"context"
	"fmt"
	"io"
	"net/http"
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
	api     map[string]http.Handler
	rooms   rooms
	sockets sockets
}

// Open starts the demo.
func Open(ctx context.Context, cfg Config) (*Demo, error) {
	db, err := openDatabase(ctx, cfg)
	if err != nil {
		return nil, err
	}
	d := &Demo{ServeMux: http.NewServeMux(), Closer: db, api: newAPI(db), rooms: rooms{query: db.query, byName: map[string]*room{}}}
	d.HandleFunc("/", func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Security-Policy", policy)
		cfg.Page.ServeHTTP(w, r)
	})
	d.HandleFunc("GET /demo/feed", d.feed)
	d.HandleFunc("GET /demo/room", d.show)
	d.Handle("/demo/arbiter", d.sockets.track(cfg.Arbiter))
	for tally, handler := range d.api {
		d.Handle("POST /demo/api/"+tally, d.counted(tally, handler))
	}
	return d, nil
}

// show answers with all that the server knows of a room.
func (d *Demo) show(w http.ResponseWriter, r *http.Request) {
	if room := d.findRoom(w, r, r.URL.Query().Get("room")); room != nil {
		w.Header().Set("Content-Type", "application/json")
		_, _ = w.Write(d.rooms.describe(room))
	}
}

// findRoom returns the named room, or answers with the reason and returns nil.
func (d *Demo) findRoom(w http.ResponseWriter, r *http.Request, name string) *room {
	if name == "" || len(name) > maxName {
		http.Error(w, fmt.Sprintf("the request must name a room, in at most %d bytes", maxName), http.StatusBadRequest)
		return nil
	}
	room, err := d.rooms.find(r.Context(), name)
	if err != nil {
		http.Error(w, err.Error(), http.StatusInternalServerError)
	}
	return room
}
