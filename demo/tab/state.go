//go:build js

package main

import (
	"sync"
	"time"
)

// An activity is what a job is doing. If runs overlap, the page shows the activity that is later in this list.
type activity int

const (
	waiting activity = iota + 1
	leading
	unlocked
	holding
	hung
)

var activityNames = map[activity]string{waiting: "waiting", leading: "leading", unlocked: "unlocked", holding: "holding", hung: "hung"}

// state is the current state of this tab. The page gets all of it after each change, so the
// next message makes up for a lost one.
type state struct {
	page page

	mu      sync.Mutex
	runs    map[*run]activity
	answers map[string]answer // by job
	errors  map[string]string
	day     string
	stopped bool // the visitor has stopped the poller in this tab
	// leads is whether this tab has the poller's lock, which last moved at leadMoved.
	leads     bool
	leadMoved time.Time
}

func newState(p page) *state {
	return &state{page: p, runs: map[*run]activity{}, answers: map[string]answer{}, errors: map[string]string{}}
}

func (s *state) change(apply func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	apply()
	s.page.send("state", map[string]any{"doing": s.doing(), "answers": s.answers, "errors": s.errors, "day": s.day, "stopped": s.stopped})
}

func (s *state) doing() map[string]string {
	top := map[string]activity{}
	for r, a := range s.runs {
		switch {
		case r.job == "orders" && a == waiting && s.leads:
			a = leading
		case r.job == "orders" && a >= holding && !s.leads:
			a = unlocked // its poll goes on after the lock was taken away
		}
		top[r.job] = max(top[r.job], a)
	}
	names := map[string]string{}
	for job, a := range top {
		names[job] = activityNames[a]
	}
	return names
}

// show displays a job's value, which is newer than any error.
func (s *state) show(job string, value []byte) {
	s.change(func() { s.answers[job], s.errors[job] = parseAnswer(value), "" })
}

// showError displays why a job failed. A nil error clears the message.
func (s *state) showError(job string, err error) {
	s.change(func() {
		if delete(s.errors, job); err != nil {
			s.errors[job] = err.Error()
		}
	})
}

// moveLead records that this tab gained or lost the lead at a time. A loss that is
// older than the last known change is ignored.
func (s *state) moveLead(at time.Time, here bool) {
	s.change(func() {
		if here || !at.Before(s.leadMoved) {
			s.leads, s.leadMoved = here, at
		}
	})
}

// A run is one call of a job, from its request to its end.
type run struct {
	state *state
	job   string
}

func (s *state) begin(job string, a activity) *run {
	r := &run{s, job}
	r.set(a)
	return r
}

func (r *run) set(a activity) { r.state.change(func() { r.state.runs[r] = a }) }
func (r *run) end()           { r.state.change(func() { delete(r.state.runs, r) }) }
