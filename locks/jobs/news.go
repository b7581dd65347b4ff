package jobs

import (
	"slices"
	"sync"

	"github.com/tabonce/tabonce/locks/internal/codec"
)

const newsVersion = 1

// news takes events to this tab's subscribers and, over the bus, to the others'.
type news struct {
	bus   Bus
	id    uint64 // unlike tab, never another Runner's too
	tab   string
	local fanout[Event]
}

type message struct {
	Event
	version  uint8
	from, at uint64
}

func (m *message) fields(c *codec.Codec) {
	c.Byte(&m.version)
	for _, field := range [...]*uint64{&m.from, &m.at, &m.Attempt} {
		c.Uint(field)
	}
	for _, field := range [...]*string{(*string)(&m.Type), &m.Key, &m.Tab, (*string)(&m.Reason), &m.Error} {
		c.String(field)
	}
}

func (n *news) publish(e Event) {
	at := now()
	e.Tab, e.At, e.Local = n.tab, timeOf(at), true
	n.local.send(e)
	if n.bus != nil {
		m, c := message{e, newsVersion, n.id, at}, codec.Writer(make([]byte, 0, 128))
		m.fields(&c)
		n.bus.Publish(c.Bytes)
	}
}

// subscribe calls receive, which must not block, with the events of all tabs.
func (n *news) subscribe(receive func(Event)) (stop func()) {
	stopLocal := n.local.add(receive)
	if n.bus == nil {
		return stopLocal
	}
	stopRemote := n.bus.Subscribe(func(data []byte) {
		m, c := message{}, codec.Reader(data)
		if m.fields(&c); c.Err == nil && m.version == newsVersion && m.from != n.id {
			m.At = timeOf(m.at)
			receive(m.Event)
		}
	})
	return func() {
		stopLocal()
		stopRemote()
	}
}

// hints signals that there has been an event of that type and key.
func (n *news) hints(kind EventType, key string) (_ <-chan struct{}, stop func()) {
	hinted := make(chan struct{}, 1)
	return hinted, n.subscribe(func(e Event) {
		if e.Type == kind && e.Key == key {
			offer(hinted, struct{}{})
		}
	})
}

// A fanout calls each of its functions, with no lock held.
type fanout[T any] struct {
	mu  sync.Mutex
	fns []*func(T) // elements are never overwritten
}

func (f *fanout[T]) add(fn func(T)) (remove func()) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.fns = append(f.fns, &fn)
	return func() {
		f.mu.Lock()
		defer f.mu.Unlock()
		f.fns = slices.DeleteFunc(slices.Clone(f.fns), func(other *func(T)) bool { return other == &fn })
	}
}

func (f *fanout[T]) send(value T) {
	f.mu.Lock()
	fns := f.fns
	f.mu.Unlock()
	for _, fn := range fns {
		(*fn)(value)
	}
}
