package jobs

import (
	"time"

	"github.com/tabonce/tabonce/locks"
	"github.com/tabonce/tabonce/locks/internal/codec"
	"github.com/tabonce/tabonce/locks/internal/serial"
	"github.com/tabonce/tabonce/locks/internal/subscribers"
)

// idleTimeout is how long a tab keeps track of a service that it no longer uses.
const idleTimeout = 10 * time.Second

// services holds the services that a tab uses. Callbacks, the bus and the back end are
// called through mu.Later, so they run in order and with the mutex unlocked.
type services struct {
	mu       serial.Mutex
	byName   map[string]*service
	lastCall uint64 // shared by all services, so that a late answer never matches a newer call
}

// A service is one tab's state for a service's name: the leader, the subscribers, and the
// calls in flight.
type service struct {
	*Runner
	mu   *serial.Mutex
	name string

	users          int // subscribers, calls, and uses of Serve
	idle           bool
	expiry         *time.Timer
	unsubscribeBus func()

	leader      *knownTerm // nil if none is known
	former      []uint64
	latest      uint64 // the highest number of a term
	own         *Term  // while this tab leads
	subscribers subscribers.List[Listener]
	calls       callList

	outHeader header
	out       codec.Codec // the message being gathered, if it has bytes
}

func (r *Runner) checkService(name string, opts Options, haveFunc bool) error {
	switch {
	case r.locks.Kind() == locks.Devices:
		return invalid("a service stays in one browser, so only Lead and IfFree work across devices")
	case r.broadcaster.bus == nil:
		return invalid("a service needs a Bus, which in a browser is a BroadcastChannel")
	}
	return opts.check(name, haveFunc)
}

// useService returns with the mutex locked. Each use ends with endUse.
func (r *Runner) useService(name string) *service {
	r.services.mu.Lock()
	s := r.services.byName[name]
	if s == nil {
		s = &service{Runner: r, mu: &r.services.mu, name: name}
		r.services.byName[name] = s
		s.unsubscribeBus = r.broadcaster.bus.Subscribe(s.receive)
		s.askWhoLeads()
	}
	s.users++
	s.idle = false
	return s
}

// endUse ends a use of the service. It leaves a running timer alone, because resetting it
// for each call would be slow.
func (s *service) endUse() {
	if s.users--; s.users == 0 && s.expiry == nil {
		s.idle, s.expiry = true, time.AfterFunc(idleTimeout, s.dropIfIdle)
	}
}

func (s *service) dropIfIdle() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.expiry = nil
	if !s.idle {
		s.users++
		s.endUse()
		return
	}
	s.dropLeader(true)
	s.unsubscribeBus()
	delete(s.services.byName, s.name)
}

// send adds a frame to the next message, which leaves once the goroutines that are
// ready have run. So a burst is one message.
func (s *service) send(term termID, tab string, f frame) {
	if h := (header{serviceMessage, s.name, s.broadcaster.id, term, tab}); h != s.outHeader || s.out.Bytes == nil {
		if s.out.Bytes == nil {
			go func() {
				s.mu.Lock()
				defer s.mu.Unlock()
				s.flush()
			}()
		}
		s.flush()
		s.outHeader, s.out = h, codec.Writer(make([]byte, 0, 128+len(f.data)))
		h.fields(&s.out)
	}
	f.fields(&s.out)
}

func (s *service) flush() {
	if message := s.out.Bytes; message != nil {
		s.out.Bytes = nil
		s.mu.Later(func() { s.broadcaster.bus.Publish(message) })
	}
}

func (s *service) askWhoLeads() { s.send(termID{}, "", frame{kind: frameAsk}) }

func (s *service) receive(message []byte) {
	h, c := header{}, codec.Reader(message)
	if message != nil {
		if len(message) == 0 || message[0] != serviceMessage {
			return
		}
		if h.fields(&c); c.Err != nil || h.name != s.name || h.from == s.broadcaster.id {
			return
		}
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	switch {
	case s.services.byName[s.name] != s:
		return
	case message == nil && s.own == nil: // the bus may have lost answers, or the announcement of a new leader
		s.leaderGone(true)
	case h.tab != "":
		s.follow(h.term, Leader{Tab: h.tab})
	}
	for len(c.Bytes) > 0 {
		var f frame
		switch f.fields(&c); {
		case c.Err != nil:
		case h.tab != "":
			s.fromLeader(h.term, f)
		case s.own != nil:
			s.own.fromCaller(h.from, h.term, f)
		}
	}
}
