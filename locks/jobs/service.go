package jobs

import (
	"slices"
	"strconv"
	"time"

	"github.com/tabonce/tabonce/locks"
	"github.com/tabonce/tabonce/locks/internal/codec"
	"github.com/tabonce/tabonce/locks/internal/serial"
)

// A leader also holds a lock that is named for its term, and other tabs queue for
// that to learn of a crash. On the service's own lock they would get in the way of
// the next leader.
const termLockPrefix = "tabonce.term/"

func (t termID) lock() string { return termLockPrefix + strconv.FormatUint(t.id, 36) }

const (
	// lastWords is how long a leader's last messages may trail the release of its lock.
	lastWords = 100 * time.Millisecond
	// linger is how long a tab keeps track of a leader that it no longer uses.
	linger = 10 * time.Second
	// formerKept is how many former terms a tab knows by id. Older ones have lower numbers.
	formerKept = 16
)

// services are those that a tab uses. Nothing here blocks: callbacks, the bus and
// the back end are called by way of mu.Later, and so in order.
type services struct {
	mu       serial.Mutex
	byName   map[string]*service
	lastCall uint64 // never starts again, or a late answer could be taken for another call's
}

// A service is one tab's view of a name: who leads, who listens, and what has been asked.
type service struct {
	*Runner
	mu   *serial.Mutex
	name string

	users    int // listeners, calls, and uses of Serve
	idle     bool
	expiry   *time.Timer
	leaveBus func()

	leader    *leadership // nil if none is known
	former    []uint64
	latest    uint64 // the highest number of a term
	own       *Term  // while this tab leads
	listeners []*Listener
	calls     callList

	outHeader header
	out       codec.Codec // the message being gathered, if it has bytes
}

// A leadership is a term as other tabs see it.
type leadership struct {
	termID
	Leader
	gone   bool         // its lock is free
	heard  bool         // whether a frame has come since awaitSilence last looked
	begun  uint64       // this tab's last call that it began, once it resigns
	ticket locks.Ticket // the request for its lock; only calls put off with Later use it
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

// useService returns with the mutex locked. Each use ends with release.
func (r *Runner) useService(name string) *service {
	r.services.mu.Lock()
	s := r.services.byName[name]
	if s == nil {
		s = &service{Runner: r, mu: &r.services.mu, name: name}
		r.services.byName[name] = s
		s.leaveBus = r.broadcaster.bus.Subscribe(s.receive)
		s.ask()
	}
	s.users++
	s.idle = false
	return s
}

// release sets no timer while one is running, which would be one for each call.
func (s *service) release() {
	if s.users--; s.users == 0 && s.expiry == nil {
		s.idle, s.expiry = true, time.AfterFunc(linger, s.expire)
	}
}

func (s *service) expire() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.expiry = nil
	if !s.idle {
		s.users++
		s.release()
		return
	}
	s.dropLeader(true)
	s.leaveBus()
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

func (s *service) ask() { s.send(termID{}, "", frame{kind: frameAsk}) }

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
	case message == nil && s.own == nil: // answers may be lost, and so may the news of a new leader
		s.lose(true)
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

// follow takes a term for the present one, unless it is known to be over.
func (s *service) follow(term termID, who Leader) {
	old := s.leader
	if old != nil && (old.termID == term || !who.Local && !old.gone && term.number < old.number) || slices.Contains(s.former, term.id) {
		return
	}
	if !who.Local && s.own != nil { // its lock was taken, and it has yet to hear
		if term.number == old.number {
			return
		}
		s.own.resign()
	}
	if s.leader != nil {
		s.remember(s.leader)
	}
	s.dropLeader(true)
	l := &leadership{termID: term, Leader: who}
	s.leader, s.latest = l, max(s.latest, term.number)
	s.announce(&l.Leader)
	if !who.Local {
		s.mu.Later(func() { s.awaitEnd(l) })
	}
	for c := s.calls.first; c != nil; c = c.next {
		s.sendCall(c)
	}
}

func (s *service) fromLeader(term termID, f frame) {
	l := s.leader
	if l == nil || l.termID != term {
		return
	}
	switch l.heard = true; {
	case f.kind == frameMessage:
		for _, listener := range s.listeners {
			if listener.OnMessage != nil {
				s.mu.Later(func() { listener.OnMessage(f.data) })
			}
		}
	case f.kind == frameResign:
		s.remember(l)
		s.lose(false)
	case f.to != s.broadcaster.id:
	case f.kind == frameBegun:
		l.begun = f.number
	case f.kind == frameResult:
		s.finish(s.calls.byNumber[f.number], f.data, nil)
	case f.kind == frameError:
		s.finish(s.calls.byNumber[f.number], nil, &MethodError{f.text, string(f.data)})
	}
}

func (s *service) remember(l *leadership) {
	s.former = append(s.former[max(0, len(s.former)+1-formerKept):], l.id)
}

// lose leaves the service with no leader, and asks whether there is another.
func (s *service) lose(abruptly bool) {
	if s.leader != nil {
		s.dropLeader(abruptly)
		s.announce(nil)
	}
	s.ask()
}

// dropLeader fails the calls that the leader may have begun. The rest wait for the next.
func (s *service) dropLeader(abruptly bool) {
	l := s.leader
	if l == nil {
		return
	}
	s.leader = nil
	s.mu.Later(l.withdraw)
	for c := s.calls.first; c != nil; c = c.next {
		if c.sent && !c.retry && (abruptly || c.number <= l.begun) {
			s.finish(c, nil, ErrLeaderLost)
		}
		c.sent = false
	}
}

func (s *service) announce(who *Leader) {
	for _, listener := range s.listeners {
		if listener.OnLeader != nil {
			s.mu.Later(func() { listener.OnLeader(who) })
		}
	}
}

// awaitEnd queues for the term's lock.
func (s *service) awaitEnd(l *leadership) {
	l.withdraw()
	ask := locks.Ask{Name: l.lock(), Options: locks.Options{Mode: locks.Shared}}
	l.ticket = s.locks.Backend().Enqueue(ask, func(e locks.Event) {
		switch e.Type {
		case locks.Granted:
			s.mu.Lock()
			defer s.mu.Unlock()
			l.gone = true
			s.awaitSilence(l)
		case locks.Ended:
			s.after(time.Second, l, func() { s.mu.Later(func() { s.awaitEnd(l) }) })
		}
	})
}

// awaitSilence gives up a leader that has gone once no more of its messages arrive.
func (s *service) awaitSilence(l *leadership) {
	l.heard = false
	s.after(lastWords, l, func() {
		if l.heard {
			s.awaitSilence(l)
			return
		}
		s.remember(l)
		s.lose(true)
	})
}

// after calls fn, with the mutex locked, if l still leads by then.
func (s *service) after(d time.Duration, l *leadership, fn func()) {
	time.AfterFunc(d, func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		if s.leader == l {
			fn()
		}
	})
}

func (l *leadership) withdraw() {
	if l.ticket != nil {
		l.ticket.Release()
	}
}
