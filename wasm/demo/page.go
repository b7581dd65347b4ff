//go:build js

package main

import (
	"encoding/json"

	"github.com/hack-pad/safejs"

	"github.com/tabonce/tabonce/internal/demo/dials"
	"github.com/tabonce/tabonce/internal/jsx"
)

const maxDetail = 200

// A page is the Go end of the bridge in web/demo/main.ts.
type page struct {
	bridge       safejs.Value
	forceArbiter bool
	user         string
	commands     chan command
}

type command struct {
	name  string
	dials dials.Dials
}

func findPage() page {
	p := page{bridge: jsx.Global("demo"), commands: make(chan command, 64)}
	p.forceArbiter, p.user = jsx.Truthy(jsx.Get(p.bridge, "forceArbiter")), jsx.GoString(jsx.Get(p.bridge, "user"))
	_ = p.bridge.Set("command", jsx.Func(func(args []safejs.Value) any {
		c := command{name: jsx.GoString(args[0])}
		if json.Unmarshal([]byte(jsx.GoString(args[1])), &c.dials) == nil {
			p.commands <- c // obey never waits, so there is room
		}
		return nil
	}).Value())
	return p
}

func (p page) tell(field string, value any) {
	jsx.Must(p.bridge.Call("tell", string(jsx.Must(json.Marshal(map[string]any{field: value})))))
}

// act sends an action to the server's feed.
func (p page) act(field string, value any) { p.tell("action", map[string]any{field: value}) }

func (p page) trigger(tally string) { p.act("trigger", tally) }

func (p page) note(job, kind, detail string) {
	p.act("note", map[string]string{"job": job, "kind": kind, "detail": detail[:min(len(detail), maxDetail)]})
}

// show displays an answer of the API, if there is one.
func (p page) show(job string, answer []byte) {
	value := map[string]string{"job": job}
	if json.Unmarshal(answer, &value) == nil {
		p.tell("value", value)
	}
}
