package jobs

import (
	"errors"
	"fmt"
	"os"
	"sync"
	"time"
)

// An Event tells what a job did in some tab. Events can be lost, so use them for display
// and logging only. In a browser, when a tab emits hundreds a second, it broadcasts
// Skipped and the events of IfFree in batches, which other tabs get a timer tick later.
type Event struct {
	Type EventType
	Key  string
	// Tab is the Runner that it happened in, and Local whether that is this one.
	Tab   string
	Local bool
	At    time.Time
	// Attempt is the run's number, for Once, Refresh, Poll and Drain.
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

// maxBacklog is how many events a listener may fall behind before it misses some.
const maxBacklog = 4096

// OnEvent calls listener with the events of all tabs, each tab's in order, on a
// goroutine of its own. It may block, panic or start jobs without harm to any. A
// listener that falls 4,096 events behind misses the next. A tab that crashes sends
// nothing, and no event carries a value.
func (r *Runner) OnEvent(listener func(Event)) (stop func()) {
	events, stopped := make(chan *Event, maxBacklog), make(chan struct{})
	unsubscribe := r.broadcaster.subscribe(allEvents, func(e Event) { trySend(events, &e) })
	go func() {
		for {
			select {
			case <-stopped:
				return
			case e := <-events:
				if !isClosed(stopped) {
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

// callListener prints a panic and goes on, as a browser does when a listener throws.
func callListener(fn func()) {
	if p, ok := errors.AsType[*PanicError](catchPanic(func() error { fn(); return nil })); ok {
		fmt.Fprintf(os.Stderr, "jobs: listener %v\n%s", p, p.Stack)
	}
}

func (r *Runner) emit(e Event) { r.broadcaster.publish(e) }

// emitFailed reports a failure after which the helper keeps running.
func (r *Runner) emitFailed(key string, err error) {
	r.emit(Event{Type: Failed, Key: key, Error: err.Error()})
}

func (r *Runner) emitSkipped(key string, why Reason) {
	r.emit(Event{Type: Skipped, Key: key, Reason: why})
}
