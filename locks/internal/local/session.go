package local

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/tabonce/tabonce/locks"
	"github.com/tabonce/tabonce/locks/internal/codec"
	"github.com/tabonce/tabonce/locks/internal/transient"
	"github.com/tabonce/tabonce/locks/internal/wire"
)

const (
	// minLogBytes keeps a small log from being compacted at every step.
	minLogBytes = 16 << 10
	// joinRetry is the pause while other tabs declare their holds in a new log.
	joinRetry = 50 * time.Millisecond
	// Storage fails for a moment while site data is being cleared.
	maxTries, retryPause = 4, 100 * time.Millisecond
)

// A session lasts from the opening of a lifeline to its closing.
type session struct {
	*Client
	id string // of the lifeline

	state      state
	generation string
	cursor     int
	logBytes   int // since the last snapshot that this tab saw

	unwritten      []op
	syncing, again bool
	writing        bool // the entry being replayed is this tab's

	joining bool // it has yet to register for this generation
	active  bool // every live tab has declared its holds, so it may make requests

	peers   map[string]*peer
	answers []answer
	polling bool
}

func newSession(c *Client) *session {
	return &session{Client: c, id: wire.NewLifelineID(), peers: map[string]*peer{}}
}

// locked runs do under the client's lock, unless the session is over.
func (s *session) locked(do func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.session == s {
		do()
	}
}

func (s *session) after(delay time.Duration, do func()) {
	time.AfterFunc(delay, func() { s.locked(do) })
}

func (s *session) add(o op) { s.unwritten = append(s.unwritten, o) }

// sync writes all that is ready, and reads what others have written. Whatever
// becomes ready meanwhile shares the next transaction.
func (s *session) sync() {
	if s.again = s.syncing; s.syncing {
		return
	}
	w, ops, now := Write{Generation: s.generation, Cursor: s.cursor}, s.unwritten, uint64(time.Now().UnixMicro())
	if len(ops) > 0 {
		w.Entry = encode(now, ops)
		// Compacting only once the log outgrows the state keeps its cost constant for each entry.
		if s.logBytes > minLogBytes+2*s.state.bytes {
			w.Snapshot, s.logBytes = encode(now, s.state.snapshot()), 0
		}
	}
	s.syncing, s.unwritten = true, nil
	s.browser.Sync(w, func(tail Tail, err error) {
		s.locked(func() {
			if err != nil {
				s.unwritten = append(ops, s.unwritten...)
			} else if err = s.read(tail, len(ops) > 0); err == nil && s.active {
				s.failures = 0
			}
			switch s.syncing = false; {
			case err != nil:
				s.retry(err)
			case s.again || len(s.unwritten) > 0:
				s.sync()
			case s.joining:
				s.joining = false
				s.register()
			}
		})
	})
}

func (s *session) read(tail Tail, wrote bool) error {
	if tail.Generation != s.generation {
		s.join(tail.Generation)
		wrote = false
	}
	for i, entry := range tail.Entries {
		s.writing = wrote && i == len(tail.Entries)-1
		s.logBytes += len(entry)
		if err := s.state.replay(entry, s); err != nil {
			return err
		}
		s.cursor = tail.Cursor
	}
	return nil
}

// join starts on a log that knows nothing of this tab, by declaring its holds.
func (s *session) join(generation string) {
	s.generation, s.state, s.cursor, s.logBytes = generation, state{}, 0, 0
	s.unwritten, s.answers, s.joining, s.active = nil, nil, true, false
	for _, t := range s.inOrder() {
		switch t.logged = t.phase == held; t.phase {
		case held:
			s.add(t.op(holding))
		case releasing:
			t.finish()
		case waiting, done:
		}
	}
}

// register makes the tab active once every other live tab has registered for the
// same generation. Each writes before it reads, so one of any two sees the other.
func (s *session) register() {
	place := wire.LocalPlace + s.generation
	s.browser.Register(place, func(roster map[string]string, err error) {
		s.locked(func() {
			switch {
			case place != wire.LocalPlace+s.generation || s.active:
			case err != nil:
				s.joining = true
				s.retry(err)
			default:
				s.awaitOthers(place, roster)
			}
		})
	})
}

func (s *session) awaitOthers(place string, roster map[string]string) {
	for id, other := range roster {
		if other == "" || other == place {
			continue
		}
		answered := false
		decide := func(gone bool) {
			if gone {
				s.browser.Unregister(id)
			}
			switch {
			case answered:
			case gone:
				s.register()
			case strings.HasPrefix(other, wire.LocalPlace):
				s.after(joinRetry, s.register)
			default:
				s.fail(wire.ErrOtherFallback)
			}
			answered = true
		}
		s.browser.Probe(id, func(gone bool) { s.locked(func() { decide(gone) }) })
		if !strings.HasPrefix(other, wire.LocalPlace) {
			s.after(3*probePatience, func() { decide(false) }) // it is blocked or frozen
		}
		return
	}
	s.active = true
	for _, t := range s.inOrder() {
		if t.phase == waiting {
			t.log()
		}
	}
	s.sync()
	s.sweep(roster)
}

func (s *session) retry(cause error) {
	if s.failures++; s.failures < maxTries {
		s.after(retryPause, s.sync)
	} else {
		s.fail(cause)
	}
}

// fail ends the waiting requests, since storage cannot be used. Releases are tried
// again, unless the tab holds nothing and can close its lifeline instead.
func (s *session) fail(cause error) {
	s.failures = 0
	err := fmt.Errorf("%w: %w", locks.ErrUnavailable, cause)
	if errors.Is(cause, wire.ErrOtherFallback) {
		err = transient.Mark(err) // the other tab may close
	}
	for _, t := range s.inOrder() {
		if t.phase == waiting {
			t.fail(err)
			t.withdraw()
		}
	}
	if s.has(held) {
		s.startPolling()
	} else {
		s.close(cause)
	}
}

// applied implements observer.
func (s *session) applied(o *op) {
	if o.kind == gone {
		s.watchAll()
	}
	t := s.tickets[o.id]
	if t == nil || o.tab != s.id {
		return
	}
	switch r := s.state.requests[o.tab][o.id]; {
	case o.kind == released:
		t.finish()
	case t.phase != waiting:
	case o.kind == queried:
		s.answerQuery(t)
	case r == nil:
		s.answerBusy(t)
	case r.place.Waiting():
		s.watchAhead(r)
	}
}

// settled implements observer. Whoever writes the entry tells the tabs that it concerns.
func (s *session) settled(r *request) {
	t := s.tickets[r.id]
	switch {
	case r.tab != s.id:
		if s.writing {
			news := message{s.generation, r.id, r.token, r.place.Held()}
			s.browser.Send(r.tab, news.encode())
		}
	case t == nil:
	case r.place.Held():
		t.grant(r.token)
	case t.phase != releasing || t.token != 0:
		if t.fail(locks.ErrStolen); t.phase != releasing {
			t.withdraw()
		}
	}
}

// A message tells a tab of a grant that is in the log, which spares it a read, or of a theft.
type message struct {
	generation string
	id, token  uint64
	held       bool
}

func (m *message) encode() []byte {
	c := codec.Writer([]byte{entryVersion})
	if m.held {
		m.fields(&c)
	}
	return c.Bytes
}

func (m *message) fields(c *codec.Codec) {
	c.String(&m.generation)
	c.Uint(&m.id)
	c.Uint(&m.token)
}

// Receive takes a message from Browser.Send.
func (c *Client) Receive(data []byte) {
	c.mu.Lock()
	defer c.mu.Unlock()
	var m message
	var version uint8
	reader := codec.Reader(data)
	reader.Byte(&version)
	m.fields(&reader)
	switch s := c.session; {
	case s == nil || c.frozen:
	case reader.Err != nil || version != entryVersion || m.generation != s.generation:
		s.sync()
	case c.tickets[m.id] != nil:
		c.tickets[m.id].grant(m.token)
	}
}
