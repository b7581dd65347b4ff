package server

import "time"

const maxHistory = 400

// A history has past events and spans, for the log and the timeline. No current state depends on it.
type history struct {
	Events []event `json:"events,omitempty"`
	Spans  []span  `json:"spans,omitempty"`
}

// An event is something that happened in a tab.
type event struct {
	At     int64  `json:"at"`
	Tab    string `json:"tab"` // its name
	Job    string `json:"job"`
	Kind   string `json:"kind"`
	Detail string `json:"detail"`
}

// A span is a time in which a job of a tab did one thing, such as waiting.
type span struct {
	Tab      string `json:"tab"`
	Job      string `json:"job"`
	Activity string `json:"activity"`
	From     int64  `json:"from"`
	To       int64  `json:"to,omitempty"`
}

func now() int64 { return time.Now().UnixMilli() }

// log records an event. A tab gives At relative to now, so that its own clock does not matter.
func (r *room) log(t *tab, e event) {
	e.At, e.Tab = now()+min(e.At, 0), t.Name
	r.history.Events, r.unsent.Events = appendBounded(r.history.Events, e), append(r.unsent.Events, e)
}

// setActivity records what a job of t does from now on. The empty activity is none.
func (r *room) setActivity(t *tab, job, activity string) {
	last := t.Doing[job]
	if activity == last.Activity {
		return
	}
	delete(t.Doing, job)
	if last.To = now(); last.Activity != "" {
		r.history.Spans, r.unsent.Spans = appendBounded(r.history.Spans, last), append(r.unsent.Spans, last)
	}
	if activity != "" {
		t.Doing[job] = span{Tab: t.Name, Job: job, Activity: activity, From: last.To}
	}
}

func appendBounded[T any](list []T, item T) []T {
	return append(list[max(0, len(list)+1-maxHistory):], item)
}
