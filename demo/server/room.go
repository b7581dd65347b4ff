package server

import (
	"crypto/rand"
	"encoding/json"
	"slices"
	"strconv"
	"time"

	"github.com/tabonce/tabonce/demo/internal/settings"
)

// The page has a colour for each of these.
var tabNames = []string{"Amber", "Teal", "Violet", "Rose", "Sky", "Lime", "Coral", "Slate", "Plum", "Cocoa", "Indigo", "Olive"}

// A room is what one visitor's tabs on one back end have in common.
type room struct {
	durable
	Tabs  []*tab          `json:"tabs"`
	Armed map[string]bool `json:"armed"` // the faults that will hit the next request

	name    string
	stored  string // the durable part, as last written to the database
	history history
	unsent  update // what publish has yet to send
	named   int    // how many names have been given out
	used    time.Time
}

// durable is the part of a room that outlives the server.
type durable struct {
	Version  int               `json:"version"`
	Settings settings.Settings `json:"settings"`
	Tallies  map[string]*tally `json:"tallies"`
}

// A tally is the server's count for one variant of a job.
type tally struct {
	Triggers   int `json:"triggers"`   // times that a tab wanted the job done
	Requests   int `json:"requests"`   // requests that reached the server
	Executions int `json:"executions"` // requests that the server carried out
	Peak       int `json:"peak"`       // most requests at one time
	active     int
}

type tab struct {
	ID     string `json:"id"`
	Name   string `json:"name"`
	Client string `json:"client"` // its clientId in snapshots
	// Doing has the spans that are still open, by job.
	Doing map[string]span `json:"doing"`

	updates chan []byte
	drop    func()
}

// An update is a message to a tab.
type update struct {
	*room
	history
	Now     int64  `json:"now"`
	Restart bool   `json:"restart,omitempty"` // the tab must discard the history that it has
	Command string `json:"command,omitempty"`
}

func newRoom(name string) *room {
	return &room{
		Version: roomVersion, Settings: settings.Default(), Tallies: map[string]*tally{},
		Tabs: []*tab{}, Armed: map[string]bool{}, name: name,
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
		r.Tallies[name] = &tally{}
	}
	return r.Tallies[name]
}

// join keeps the name of a tab that returns, if that is still free.
func (r *room) join(t *tab) {
	if old := r.tab(t.ID); old != nil {
		old.drop()
		r.leave(old)
	}
	for tries := 0; t.Name == "" || slices.ContainsFunc(r.Tabs, func(other *tab) bool { return other.Name == t.Name }); tries++ {
		if t.Name = "Tab " + strconv.Itoa(tries+1); tries < len(tabNames) {
			t.Name = tabNames[r.named%len(tabNames)]
			r.named++
		}
	}
	r.Tabs = append(r.Tabs, t)
	t.send(r.fullUpdate())
	r.log(t, event{Kind: "joined"})
}

func (r *room) leave(t *tab) {
	if r.tab(t.ID) != t {
		return
	}
	for job := range t.Doing {
		r.setActivity(t, job, "")
	}
	r.Tabs = slices.DeleteFunc(r.Tabs, func(other *tab) bool { return other == t })
	r.log(t, event{Kind: "left"})
}

// fire disarms a fault, and reports whether it was armed.
func (r *room) fire(fault string) bool {
	defer delete(r.Armed, fault)
	return r.Armed[fault]
}

func (r *room) reset() {
	r.Settings, r.history, r.unsent.Restart = settings.Default(), history{}, true
	r.Settings.Round = rand.Text()[:6]
	clear(r.Tallies)
	clear(r.Armed)
	for _, t := range r.Tabs {
		for job, open := range t.Doing {
			open.From = now()
			t.Doing[job] = open
		}
	}
}

// fullUpdate returns the update for a tab that knows nothing yet.
func (r *room) fullUpdate() []byte {
	return encode(update{room: r, history: r.history, Now: now(), Restart: true})
}

func (r *room) publish() {
	r.unsent.room, r.unsent.Now = r, now()
	message := encode(r.unsent)
	r.unsent = update{}
	for _, t := range r.Tabs {
		t.send(message)
	}
}

// send drops a tab that does not keep up. It starts afresh when it reconnects.
func (t *tab) send(message []byte) {
	select {
	case t.updates <- message:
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
