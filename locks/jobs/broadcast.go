package jobs

import (
	"slices"
	"sync"

	"github.com/tabonce/tabonce/locks/internal/codec"
)

// Hints travel like events, but between helpers: listeners do not get them. One
// can be lost, so a helper that needs an answer repeats its hint.
const (
	hintVisible  EventType = "visible"  // a visible tab waits to poll
	hintWaiting  EventType = "waiting"  // Once or Refresh waits for the lock
	hintPolled   EventType = "polled"   // a poll has finished, well or badly
	hintLeading  EventType = "leading"  // Lead's answer to hintWaiting
	hintSet      EventType = "set"      // Set has stored a value
	hintRemoved  EventType = "removed"  // Clear or Forget has run; it has no key
	hintEnqueued EventType = "enqueued" // an outbox is getting items
	hintOnline   EventType = "online"   // the browser has come online; it stays in its tab
)

// The first byte of a message. Tabs that know only events ignore the rest.
const (
	eventMessage   = 1
	hintMessage    = 2
	serviceMessage = 3
)

// A broadcaster takes events and hints to this tab's subscribers and, over the
// bus, to those of the other tabs.
type broadcaster struct {
	bus Bus
	id  uint64 // unlike tab, never another Runner's too
	tab string

	mu          sync.Mutex
	subscribers map[topic][]*func(Event) // elements are never overwritten
	leaveBus    func()                   // nil while there are no subscribers
}

// A topic is the events or hints of one type and key.
type topic struct {
	kind EventType
	key  string
}

var allEvents topic

func isEvent(kind EventType) bool {
	return slices.Contains([]EventType{Started, Skipped, Completed, Failed, TookOver, Lost}, kind)
}

type message struct {
	Event
	format   uint8
	from, at uint64
}

func (m *message) fields(c *codec.Codec) {
	c.Byte(&m.format)
	for _, field := range [...]*uint64{&m.from, &m.at, &m.Attempt} {
		c.Uint(field)
	}
	for _, field := range [...]*string{(*string)(&m.Type), &m.Key, &m.Tab, (*string)(&m.Reason), &m.Error} {
		c.String(field)
	}
}

func (b *broadcaster) publish(e Event) {
	at := now()
	e.Tab, e.At, e.Local = b.tab, timeOf(at), true
	b.deliver(e)
	if b.bus == nil {
		return
	}
	m, c := message{e, hintMessage, b.id, at}, codec.Writer(make([]byte, 0, 128))
	if isEvent(e.Type) {
		m.format = eventMessage
	}
	m.fields(&c)
	b.bus.Publish(c.Bytes)
}

func (b *broadcaster) receive(data []byte) {
	if len(data) == 0 || data[0] != eventMessage && data[0] != hintMessage {
		return
	}
	m, c := message{}, codec.Reader(data)
	if m.fields(&c); c.Err == nil && m.from != b.id {
		m.At = timeOf(m.at)
		b.deliver(m.Event)
	}
}

func (b *broadcaster) deliver(e Event) {
	b.mu.Lock()
	subscribers := b.subscribers[topic{e.Type, e.Key}]
	if isEvent(e.Type) {
		subscribers = slices.Concat(subscribers, b.subscribers[allEvents])
	}
	b.mu.Unlock()
	for _, fn := range subscribers {
		(*fn)(e)
	}
}

// subscribe calls fn, which must not block, with what any tab publishes on a topic.
func (b *broadcaster) subscribe(t topic, fn func(Event)) (stop func()) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.bus != nil && b.leaveBus == nil {
		b.leaveBus = b.bus.Subscribe(b.receive)
	}
	b.subscribers[t] = append(b.subscribers[t], &fn)
	return func() {
		b.mu.Lock()
		defer b.mu.Unlock()
		if b.subscribers[t] = without(b.subscribers[t], &fn); len(b.subscribers[t]) == 0 {
			delete(b.subscribers, t)
		}
		if len(b.subscribers) == 0 && b.leaveBus != nil {
			b.leaveBus()
			b.leaveBus = nil
		}
	}
}

// listen is subscribe with a channel, which keeps only the first unread event.
func (b *broadcaster) listen(topics ...topic) (_ <-chan Event, stop func()) {
	heard := make(chan Event, 1)
	stops := make([]func(), len(topics))
	for i, t := range topics {
		stops[i] = b.subscribe(t, func(e Event) { offer(heard, e) })
	}
	return heard, func() {
		for _, stop := range stops {
			stop()
		}
	}
}

// without copies the list, since another goroutine may be going through it.
func without[T comparable](list []T, item T) []T {
	return slices.DeleteFunc(slices.Clone(list), func(other T) bool { return other == item })
}
