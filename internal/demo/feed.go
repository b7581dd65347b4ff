package demo

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"net/http"
	"net/url"
	"time"

	"github.com/coder/websocket"
	"github.com/coder/websocket/wsjson"

	"github.com/tabonce/tabonce/internal/demo/dials"
)

const (
	maxMessage = 2 << 10
	maxName    = 512
	maxTabs    = 64
	backlog    = 512
)

// An action is a message from a tab. One of its fields is set.
type action struct {
	Note    *note           `json:"note"`
	Trigger string          `json:"trigger"` // a tally
	Dials   json.RawMessage `json:"dials"`   // those to change
	Command string          `json:"command"` // for every tab
	Fail    string          `json:"fail"`    // a job
	Cut     int             `json:"cut"`     // seconds
	Reset   bool            `json:"reset"`
}

// feed is a tab's line to its room. It is a WebSocket because browsers allow
// only six other long-lived requests to one server.
func (d *Demo) feed(w http.ResponseWriter, r *http.Request) {
	query := r.URL.Query()
	if len(r.URL.RawQuery) > 4*maxName {
		http.Error(w, "the names are too long", http.StatusBadRequest)
		return
	}
	ws, err := websocket.Accept(w, r, nil)
	if err != nil {
		return
	}
	defer func() { _ = ws.CloseNow() }()
	ws.SetReadLimit(maxMessage)
	ctx, drop := context.WithCancel(r.Context())
	defer drop()

	name := query.Get("room")
	t := &tab{ID: query.Get("tab"), Name: query.Get("name"), Client: query.Get("client"), Polling: query.Get("polling") == "true"}
	t.outbox, t.drop = make(chan []byte, backlog), drop
	d.with(name, func(r *room) {
		if len(r.Tabs) < maxTabs {
			r.join(t)
		} else {
			drop()
		}
	})
	defer d.with(name, func(r *room) { r.leave(t) })
	go func() {
		defer drop()
		for {
			var a action
			if wsjson.Read(ctx, ws, &a) != nil {
				return
			}
			d.with(name, func(r *room) { d.act(name, r, t, a) })
		}
	}()
	for {
		select {
		case <-ctx.Done():
			return
		case message := <-t.outbox:
			if ws.Write(ctx, websocket.MessageText, message) != nil {
				return
			}
		}
	}
}

func (d *Demo) act(name string, r *room, t *tab, a action) {
	switch {
	case a.Note != nil:
		r.note(t, *a.Note)
	case d.counts(a.Trigger):
		r.tally(a.Trigger).Triggers++
	case a.Dials != nil:
		_ = json.Unmarshal(a.Dials, &r.Dials)
	case a.Fail == "cache" || a.Fail == "report" || a.Fail == "orders":
		r.Failing[a.Fail] = true
	case a.Cut > 0 && !t.Cut:
		t.Cut = true
		d.lines.cut(t.ID, time.Duration(min(a.Cut, 60))*time.Second, func() { d.with(name, func(*room) { t.Cut = false }) })
	case a.Reset:
		r.Dials, r.history, r.news.Restart = dials.Safe(), nil, true
		r.Dials.Round = rand.Text()[:6]
		clear(r.Tallies)
		clear(r.Failing)
	}
	r.news.Command = a.Command
}

// counts reports whether the API has a tally of that name.
func (d *Demo) counts(tally string) bool {
	_, pattern := d.Handler(&http.Request{Method: http.MethodPost, URL: &url.URL{Path: "/demo/api/" + tally}})
	return pattern == "POST /demo/api/"+tally
}
