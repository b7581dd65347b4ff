package demo

import (
	"encoding/json"
	"slices"
	"strconv"
	"time"

	"github.com/tabonce/tabonce/internal/demo/dials"
)

const (
	maxRooms = 1000 // without tabs; those with tabs are bounded by their sockets
	maxNotes = 400
)

var colours = []string{"Amber", "Teal", "Violet", "Rose", "Sky", "Lime", "Coral", "Slate"}

// A room is what one visitor's tabs on one back end have in common.
type room struct {
	Dials   dials.Dials       `json:"dials"`
	Tabs    []*tab            `json:"tabs"`
	Tallies map[string]*tally `json:"tallies"`
	Failing map[string]bool   `json:"failing"` // jobs whose next request fails

	history []note
	news    update // what publish has yet to send
	named   int
	used    time.Time
}

type tab struct {
	ID      string `json:"id"`
	Name    string `json:"name"`
	Client  string `json:"client"`  // its clientId in snapshots
	Polling bool   `json:"polling"` // it leads, or is in line to
	Leading bool   `json:"leading"`
	Cut     bool   `json:"cut"`

	outbox chan []byte
	drop   func()
}

// A tally is the server's count for one variant of a job.
type tally struct {
	Triggers   int            `json:"triggers"`   // times that a tab wanted the job done
	Requests   int            `json:"requests"`   // that reached the server
	Executions int            `json:"executions"` // that it carried out
	Peak       int            `json:"peak"`       // most requests at one time
	ByTab      map[string]int `json:"byTab"`      // requests, for the tabs now open
	active     int
}

// A note is something that happened in a tab.
type note struct {
	At     int64  `json:"at"`
	Tab    string `json:"tab"` // its name
	Job    string `json:"job"`
	Kind   string `json:"kind"`
	Detail string `json:"detail"`
}

// An update is a message to a tab.
type update struct {
	*room
	Notes   []note `json:"notes,omitempty"`
	Restart bool   `json:"restart,omitempty"` // Notes replace those that the tab has
	Command string `json:"command,omitempty"`
}

func (d *Demo) room(name string) *room {
	if d.rooms[name] == nil {
		d.evict()
		d.rooms[name] = &room{Dials: dials.Safe(), Tallies: map[string]*tally{}, Failing: map[string]bool{}}
	}
	d.rooms[name].used = time.Now()
	return d.rooms[name]
}

func (d *Demo) evict() {
	if len(d.rooms) < maxRooms {
		return
	}
	var oldest *room
	var name string
	for n, r := range d.rooms {
		if len(r.Tabs) == 0 && (oldest == nil || r.used.Before(oldest.used)) {
			oldest, name = r, n
		}
	}
	if oldest != nil {
		delete(d.rooms, name)
	}
}

func (r *room) tab(id string) *tab {
	if i := slices.IndexFunc(r.Tabs, func(t *tab) bool { return t.ID == id }); i >= 0 {
		return r.Tabs[i]
	}
	return nil
}

func (r *room) tally(name string) *tally {
	if r.Tallies[name] == nil {
		r.Tallies[name] = &tally{ByTab: map[string]int{}}
	}
	return r.Tallies[name]
}

// join keeps the name of a tab that returns, if that is still free.
func (r *room) join(t *tab) {
	if old := r.tab(t.ID); old != nil {
		old.drop()
		r.leave(old)
	}
	for t.Name == "" || slices.ContainsFunc(r.Tabs, func(other *tab) bool { return other.Name == t.Name }) {
		if t.Name = colours[r.named%len(colours)]; r.named >= len(colours) {
			t.Name += " " + strconv.Itoa(r.named/len(colours)+1)
		}
		r.named++
	}
	r.Tabs = append(r.Tabs, t)
	t.send(encode(update{room: r, Notes: r.history, Restart: true}))
	r.note(t, note{Kind: "opened"})
}

func (r *room) leave(t *tab) {
	if r.tab(t.ID) != t {
		return
	}
	r.Tabs = slices.DeleteFunc(r.Tabs, func(other *tab) bool { return other == t })
	for _, tally := range r.Tallies {
		delete(tally.ByTab, t.Name)
	}
	r.note(t, note{Kind: "closed"})
}

func (r *room) note(t *tab, n note) {
	n.At, n.Tab = time.Now().UnixMilli(), t.Name
	r.history = append(r.history[max(0, len(r.history)+1-maxNotes):], n)
	r.news.Notes = append(r.news.Notes, n)
	if n.Job != "orders" {
		return
	}
	switch n.Kind {
	case "waiting":
		t.Polling = true
	case "started", "tookOver":
		for _, other := range r.Tabs {
			other.Leading = other == t
		}
	case "lost", "stopped":
		t.Leading, t.Polling = false, n.Kind == "lost"
	}
}

func (r *room) publish() {
	r.news.room = r
	message := encode(r.news)
	r.news = update{}
	for _, t := range r.Tabs {
		t.send(message)
	}
}

// send drops a tab that does not keep up. It starts afresh when it reconnects.
func (t *tab) send(message []byte) {
	select {
	case t.outbox <- message:
	default:
		t.drop()
	}
}

func encode(value any) []byte {
	data, err := json.Marshal(value)
	if err != nil {
		panic(err) // all values are plain data
	}
	return data
}
