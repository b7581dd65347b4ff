package jobs

import (
	"slices"
	"sync"

	"github.com/tabonce/tabonce/locks/internal/codec"
	"github.com/tabonce/tabonce/locks/internal/subscribers"
)

// Hints are internal events, by which one helper wakes another. OnEvent does not report
// them. A hint can be lost, so a helper that needs an answer repeats it.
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

// The first byte of a message on the bus. A tab ignores a format that it does not know.
const (
	eventMessage   = 1
	hintMessage    = 2
	serviceMessage = 3
)

// A broadcaster delivers events and hints to this tab's subscribers and, over the bus, to
// those of the other tabs.
type broadcaster struct {
	bus Bus
	id  uint64 // unique, whereas users may give two Runners the same tab
	tab string

	mu             sync.Mutex
	subscribers    map[topic]*subscribers.List[func(Event)]
	unsubscribeBus func() // nil while there are no subscribers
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
	if bus, ok := b.bus.(joiningBus); ok && isRoutine(e) {
		bus.PublishJoinable(c.Bytes)
	} else {
		b.bus.Publish(c.Bytes)
	}
}

// isRoutine reports whether an event may be delayed and batched. These events involve no write
// to the Store, so they can come in floods, and no helper waits for one.
func isRoutine(e Event) bool {
	return e.Attempt == 0 && (e.Type == Skipped || e.Type == Started || e.Type == Completed)
}

func (b *broadcaster) receive(data []byte) {
	if len(data) == 0 || data[0] != eventMessage && data[0] != hintMessage {
		return
	}
	for c := codec.Reader(data); len(c.Bytes) > 0; { // the bus may have joined several
		var m message
		if m.fields(&c); c.Err == nil && m.from != b.id {
			m.At = timeOf(m.at)
			b.deliver(m.Event)
		}
	}
}

func (b *broadcaster) deliver(e Event) {
	b.deliverOn(topic{e.Type, e.Key}, e)
	if isEvent(e.Type) {
		b.deliverOn(allEvents, e)
	}
}

func (b *broadcaster) deliverOn(t topic, e Event) {
	b.mu.Lock()
	list := b.subscribers[t]
	b.mu.Unlock()
	if list != nil {
		for _, fn := range list.All() {
			(*fn)(e)
		}
	}
}

// subscribe calls fn, which must not block, with what any tab publishes on a topic.
func (b *broadcaster) subscribe(t topic, fn func(Event)) (stop func()) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.bus != nil && b.unsubscribeBus == nil {
		b.unsubscribeBus = b.bus.Subscribe(b.receive)
	}
	if b.subscribers[t] == nil {
		b.subscribers[t] = &subscribers.List[func(Event)]{}
	}
	remove := b.subscribers[t].Add(fn)
	return func() {
		b.mu.Lock()
		defer b.mu.Unlock()
		if remove() && len(b.subscribers[t].All()) == 0 {
			delete(b.subscribers, t)
		}
		if len(b.subscribers) == 0 && b.unsubscribeBus != nil {
			b.unsubscribeBus()
			b.unsubscribeBus = nil
		}
	}
}

// listen is subscribe with a channel, which keeps only the first unread event.
func (b *broadcaster) listen(topics ...topic) (_ <-chan Event, stop func()) {
	events := make(chan Event, 1)
	stops := make([]func(), len(topics))
	for i, t := range topics {
		stops[i] = b.subscribe(t, func(e Event) { trySend(events, e) })
	}
	return events, func() {
		for _, stop := range stops {
			stop()
		}
	}
}
