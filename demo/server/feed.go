package server

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"time"

	"github.com/coder/websocket"
	"github.com/coder/websocket/wsjson"
)

const (
	maxMessage = 2 << 10
	maxTabs    = 64
	maxCut     = 60 // seconds
	backlog    = 512

	// network is the row of a tab's timeline that shows a cut. The tab reports the others.
	network = "network"
)

var jobs = []string{"report", "cache", "orders", "thief", "read", "write"}

// An action is a message from a tab. One of its fields is set.
type action struct {
	Doing    map[string]string `json:"doing"` // all that the tab does now, by job
	Event    *event            `json:"event"`
	Trigger  string            `json:"trigger"`  // the tally whose trigger count goes up
	Settings json.RawMessage   `json:"settings"` // those to change
	NextDay  bool              `json:"nextDay"`
	Command  string            `json:"command"` // a command that every tab is to run
	Toggle   string            `json:"toggle"`  // a fault, to arm or disarm
	Cut      int               `json:"cut"`     // seconds
	Reset    bool              `json:"reset"`
}

// feed carries a tab's actions to its room, and the room's updates back.
// It is a WebSocket because browsers allow only six other long-lived requests to one server.
func (d *Demo) feed(w http.ResponseWriter, r *http.Request) {
	query := r.URL.Query()
	if len(r.URL.RawQuery) > 4*maxName {
		http.Error(w, "the names are too long", http.StatusBadRequest)
		return
	}
	room := d.findRoom(w, r, query.Get("room"))
	if room == nil {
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

	t := &tab{ID: query.Get("tab"), Name: query.Get("name"), Client: query.Get("client"), Doing: map[string]span{}}
	t.updates, t.drop = make(chan []byte, backlog), drop
	d.rooms.change(room, func() {
		if len(room.Tabs) >= maxTabs {
			drop()
		} else if room.join(t); d.sockets.isCut(t.ID) {
			room.setActivity(t, network, "cut")
		}
	})
	defer d.rooms.change(room, func() { room.leave(t) })
	go func() {
		defer drop()
		for {
			var a action
			if wsjson.Read(ctx, ws, &a) != nil {
				return
			}
			d.rooms.change(room, func() { d.act(room, t, a) })
		}
	}()
	for {
		select {
		case <-ctx.Done():
			return
		case message := <-t.updates:
			if ws.Write(ctx, websocket.MessageText, message) != nil {
				return
			}
		}
	}
}

func (d *Demo) act(r *room, t *tab, a action) {
	switch {
	case a.Doing != nil:
		for _, job := range jobs {
			r.setActivity(t, job, a.Doing[job])
		}
	case a.Event != nil:
		r.log(t, *a.Event)
	case d.api[a.Trigger] != nil:
		r.tally(a.Trigger).Triggers++
	case a.Settings != nil:
		_ = json.Unmarshal(a.Settings, &r.Settings)
	case a.NextDay:
		r.Settings.Days++
	case slices.Contains(faults, a.Toggle):
		r.Armed[a.Toggle] = !r.Armed[a.Toggle]
	case a.Cut > 0 && !d.sockets.isCut(t.ID):
		d.cut(r, t, min(a.Cut, maxCut))
	case a.Reset:
		r.reset()
	}
	r.unsent.Command = a.Command
}

// cut keeps a tab from the API and the arbiter. Its feed stays connected, to show what it does meanwhile.
func (d *Demo) cut(r *room, t *tab, seconds int) {
	r.setActivity(t, network, "cut")
	r.log(t, event{Job: network, Kind: "cut", Detail: fmt.Sprintf("%d s", seconds)})
	d.sockets.cut(t.ID, time.Duration(seconds)*time.Second, func() {
		d.rooms.change(r, func() {
			if t := r.tab(t.ID); t != nil { // it may have gone, or joined anew
				r.setActivity(t, network, "")
				r.log(t, event{Job: network, Kind: "restored"})
			}
		})
	})
}
