package main

import (
	"net/http/httptest"
	"strings"
	"time"

	"github.com/coder/websocket"

	"github.com/tabonce/tabonce/locks/internal/wire"
	"github.com/tabonce/tabonce/locks/server/arbiter"
)

type scope struct {
	Name string
	Tabs map[string]*tab
}

type tab struct {
	Resume []byte            // the Hello with which it comes back
	Tokens map[uint64]uint64 // of its grants, by request

	conn  *websocket.Conn
	hello wire.Message
}

// send waits for an answer of the given type.
func (t *tab) send(m wire.Message, answer wire.Type) {
	check(t.conn.Write(ctx, websocket.MessageBinary, wire.Append(nil, &m)))
	for answered := false; !answered; {
		_, frame, err := t.conn.Read(ctx)
		check(err)
		for len(frame) > 0 {
			m, frame, err = wire.Next(frame)
			check(err)
			answered = answered || m.Type == answer
			switch m.Type {
			case wire.Welcome:
				t.hello.Secret = m.Secret
			case wire.Granted:
				t.Tokens[m.ID] = m.Token
			}
		}
	}
}

func (t *tab) request(name string, flags wire.Flags) {
	id := uint64(len(t.hello.IDs) + 1)
	t.hello.IDs = append(t.hello.IDs, id)
	check(t.conn.Write(ctx, websocket.MessageBinary, wire.Append(nil, &wire.Message{Type: wire.Request, ID: id, Name: name, Flags: flags})))
	t.send(wire.Message{Type: wire.Query, ID: 1000}, wire.Snapshot)
	t.Resume = wire.Append(nil, &t.hello)
}

// churn takes and releases a lock so often that the scope's log is replaced by a snapshot.
func (t *tab) churn() {
	for id := uint64(1); id <= 50; id++ {
		t.send(wire.Message{Type: wire.Request, ID: id, Name: strings.Repeat("x", 1000)}, wire.Granted)
		t.send(wire.Message{Type: wire.Release, ID: id}, wire.Released)
	}
}

// writeLocks leaves the same requests in two scopes, as ops and in a snapshot, and deletes a third.
func writeLocks(store arbiter.Store) (scopes []scope) {
	a := must(arbiter.New(store, arbiter.Config{Lease: time.Hour, Retention: century}))
	server := httptest.NewServer(a)
	var conns []*websocket.Conn
	open := func(scope, name string) *tab {
		conn, _, err := websocket.Dial(ctx, server.URL, nil)
		check(err)
		conns = append(conns, conn)
		t := &tab{Tokens: map[uint64]uint64{}, conn: conn}
		t.hello = wire.Message{Type: wire.Hello, Version: wire.Version, Scope: scope, ClientID: name, Epoch: 1}
		t.send(t.hello, wire.Welcome)
		t.hello.Epoch++
		return t
	}
	leave := func(t *tab) {
		check(t.conn.Write(ctx, websocket.MessageBinary, wire.Append(nil, &wire.Message{Type: wire.Goodbye})))
		for err := error(nil); err == nil; {
			_, _, err = t.conn.Read(ctx)
		}
	}

	for _, name := range []string{"facts", "snapshot"} {
		holder, waiter, robbed, thief := open(name, "holder"), open(name, "waiter"), open(name, "robbed"), open(name, "thief")
		holder.request("contended", 0)
		waiter.request("contended", 0)
		robbed.request("stolen", 0)
		thief.request("stolen", wire.Steal)
		thief.request("contended", wire.Shared)
		holder.request("共有", wire.Shared)
		waiter.request("共有", wire.Shared)
		if name == "snapshot" {
			busy := open(name, "busy")
			busy.churn()
			leave(busy)
		}
		scopes = append(scopes, scope{name, map[string]*tab{"holder": holder, "waiter": waiter, "robbed": robbed, "thief": thief}})
	}
	last := open("deleted", "last")
	last.request("contended", 0)
	leave(last)

	for _, conn := range conns {
		_ = conn.CloseNow()
	}
	check(a.Shutdown(ctx))
	return scopes
}
