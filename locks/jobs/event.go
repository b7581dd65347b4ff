package jobs

import (
	"errors"
	"fmt"
	"os"
	"sync"
	"time"
)

// An Event tells what a job did in some tab. Events can be missed: decide nothing by them.
type Event struct {
	Type EventType
	Key  string
	// Tab is the Runner that it happened in, and Local whether that is this one.
	Tab   string
	Local bool
	At    time.Time
	// Attempt is the run's number, for Once, Refresh and Poll.
	Attempt uint64
	Reason  Reason // for Skipped and Lost
	Error   string // for Failed, and for Lost if the job failed too
}

// EventType tells events apart.
type EventType string

// The types of event.
const (
	Started   EventType = "started"
	Skipped   EventType = "skipped"
	Completed EventType = "completed"
	Failed    EventType = "failed"
	TookOver  EventType = "tookOver" // the tab began to lead
	Lost      EventType = "lost"     // the tab lost the lock, or stepped down
)

// A Reason says why a job was skipped, or a lock lost.
type Reason string

// The reasons for Skipped.
const (
	Busy  Reason = "busy"
	Done  Reason = "done"
	Fresh Reason = "fresh"
)

// The reasons for Lost.
const (
	Stolen     Reason = "stolen"
	CutOff     Reason = "cutOff"     // the back end gave locks.ErrLost
	Suspended  Reason = "suspended"  // the leader's page was frozen or left
	HandedOver Reason = "handedOver" // a hidden poller made way for a visible one
	Stopped    Reason = "stopped"    // the leader's own context ended
)

// backlog is how many events a listener may fall behind before it misses some.
const backlog = 4096

// OnEvent calls listener with the events of all tabs, each tab's in order, on a
// goroutine of its own. It may block, panic or start jobs without harm to any.
func (r *Runner) OnEvent(listener func(Event)) (stop func()) {
	events, stopped := make(chan *Event, backlog), make(chan struct{})
	unsubscribe := r.broadcaster.subscribe(allEvents, func(e Event) { offer(events, &e) })
	go func() {
		for {
			select {
			case <-stopped:
				return
			case e := <-events:
				if !closed(stopped) {
					callListener(func() { listener(*e) })
				}
			}
		}
	}()
	return sync.OnceFunc(func() {
		unsubscribe()
		close(stopped)
	})
}

// callListener prints a panic, as a browser does a listener's exception.
func callListener(fn func()) {
	if p, ok := errors.AsType[*PanicError](protect(func() error { fn(); return nil })); ok {
		fmt.Fprintf(os.Stderr, "jobs: listener %v\n%s", p, p.Stack)
	}
}

func (r *Runner) emit(e Event) { r.broadcaster.publish(e) }

// fail reports a failure that a helper outlasts.
func (r *Runner) fail(key string, err error) {
	r.emit(Event{Type: Failed, Key: key, Error: err.Error()})
}

func (r *Runner) skip(key string, why Reason) { r.emit(Event{Type: Skipped, Key: key, Reason: why}) }

func offer[T any](to chan<- T, value T) {
	select {
	case to <- value:
	default:
	}
}

func closed(c <-chan struct{}) bool {
	select {
	case <-c:
		return true
	default:
		return false
	}
}
