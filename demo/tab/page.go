//go:build js

package main

import (
	"encoding/json"

	"github.com/hack-pad/safejs"

	"github.com/tabonce/tabonce/demo/internal/settings"
	"github.com/tabonce/tabonce/internal/browser/jsx"
	"github.com/tabonce/tabonce/locks/browser"
)

const maxDetail = 200

// A page is the Go end of the bridge in demo/page/main.ts.
type page struct {
	bridge   safejs.Value
	fallback browser.Fallback // to use even if there are native locks
	user     string
	commands chan command
}

type command struct {
	name     string
	settings settings.Settings
}

func findPage() page {
	p := page{bridge: jsx.Global("demo"), commands: make(chan command, 64)}
	p.fallback, p.user = browser.Fallback(jsx.GoString(jsx.Get(p.bridge, "fallback"))), jsx.GoString(jsx.Get(p.bridge, "user"))
	_ = p.bridge.Set("command", jsx.Func(func(args []safejs.Value) any {
		c := command{name: jsx.GoString(args[0])}
		if json.Unmarshal([]byte(jsx.GoString(args[1])), &c.settings) == nil {
			p.commands <- c // runRound never blocks, so the channel does not fill
		}
		return nil
	}).Value())
	return p
}

func (p page) send(field string, value any) {
	jsx.Must(p.bridge.Call("send", string(jsx.Must(json.Marshal(map[string]any{field: value})))))
}

// act sends an action to the server's feed.
func (p page) act(field string, value any) { p.send("action", map[string]any{field: value}) }

func (p page) trigger(tally string) { p.act("trigger", tally) }

// log adds an event to the log and the timeline.
func (p page) log(job, kind, detail string) {
	p.act("event", map[string]string{"job": job, "kind": kind, "detail": detail[:min(len(detail), maxDetail)]})
}
