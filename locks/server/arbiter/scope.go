package arbiter

import (
	"time"

	"github.com/coder/websocket"

	"github.com/tabonce/tabonce/locks/internal/wire"
)

// A scope is this replica's cache of one set of tabs, and its ties to those of
// them that are connected here. During a batch only the goroutine that decides
// it may touch it, except for the fields that are the loop's.
type scope struct {
	arbiter *Arbiter
	id      ScopeID
	journal
	store      string // the identity of the store that the journal was read from
	unreadable error  // why the log cannot be replayed

	seated    map[*conn]struct{}
	keepUntil time.Time // with nobody seated, when the cache may go
	nextDue   time.Time // no lease runs out before this

	// The loop's own.
	busy   bool   // it is in a batch
	queued []task // for its next batch

	apart     bool // it is being decided on a goroutine of its own
	postponed bool // its batch must be decided again, apart
	batch
}

// A batch is what a scope is deciding, and has yet to announce.
type batch struct {
	tasks     []task
	addressed []*conn
	witnessed bool // a tab was heard
	summon    bool // ask every tab for a sign of life
	departure bool // a lease became absent, so the other tabs should check on it
}

// A seat is the loop's side of a conn.
type seat struct {
	key   leaseKey
	epoch uint64
	lease *lease // nil unless this connection speaks for it

	// What to send once the batch is stored.
	listed    bool
	renewing  bool
	frames    uint64
	staged    []byte
	dismissal websocket.StatusCode
}

func newScope(a *Arbiter, id ScopeID) *scope {
	s := &scope{arbiter: a, id: id, seated: map[*conn]struct{}{}}
	s.silence, s.observer = a.cfg.silence(), s
	return s
}

func (s *scope) large() bool { return s.size() > largeScopeBytes }

// decide runs the batch's tasks on the latest state. The store's identity is given
// whenever the scope is not in the cache.
func (s *scope) decide(store string, now time.Time, tail Tail) (Write, bool) {
	lostTrack := tail.Whole && s.seq != 0
	if tail.Whole {
		// Whatever happened since the cursor is unknown: a resume finds it out.
		for c := range s.seated {
			s.dismiss(c, websocket.StatusTryAgainLater)
		}
		s.forget()
		s.store, s.nextDue = store, time.Time{}
	}
	if s.postponed = lostTrack || !s.apart && tail.large(); s.postponed {
		return Write{}, false
	}
	if s.unreadable = s.catchUp(now, tail); s.unreadable != nil {
		s.arbiter.cfg.Logger.Error("arbiter: a scope cannot be read and is left as it is", "error", s.unreadable)
		for c := range s.seated {
			s.dismiss(c, websocket.StatusTryAgainLater)
		}
		s.forget()
	}
	for _, t := range s.tasks {
		if t.run != nil {
			t.run(s)
		}
	}
	if s.witnessed {
		s.expire()
	}
	if s.departure {
		s.requestChecksOfAll()
	}
	return s.write(s.id, s.arbiter.cfg.staleness())
}

// finish ends the batch, once the store has answered.
func (s *scope) finish(err error) {
	if err != nil {
		s.abandon()
	} else {
		s.announce()
	}
	for _, t := range s.tasks {
		if t.done != nil {
			t.done(err)
		}
	}
	s.batch = batch{}
}

// announce sends what the batch decided, now that it is stored.
func (s *scope) announce() {
	for _, c := range s.addressed {
		// A request that only joins the line gets no frame of its own, which would wake its tab for nothing.
		if c.renewing || len(c.staged) > 0 {
			var confirmation []byte
			if c.frames > 0 {
				confirmation = wire.Append(make([]byte, 0, 12), &wire.Message{Type: wire.Heard, Frames: c.frames})
			}
			c.send(confirmation, c.staged)
		}
		if c.dismissal != 0 {
			c.close(c.dismissal, "")
		}
		c.listed, c.renewing, c.frames, c.staged = false, false, 0, nil
	}
	if s.summon {
		for c := range s.seated {
			c.beat()
		}
	}
}

// abandon forgets a batch that may or may not be stored. The scope's tabs
// reconnect, and their resumes put things right.
func (s *scope) abandon() {
	for c := range s.seated {
		s.dismiss(c, websocket.StatusTryAgainLater)
	}
	for _, c := range s.addressed {
		c.closeForStore()
	}
	s.forget()
}

func (s *scope) address(c *conn) {
	if !c.listed {
		c.listed = true
		s.addressed = append(s.addressed, c)
	}
}

func (s *scope) tell(c *conn, m *wire.Message) {
	s.address(c)
	c.staged = wire.Append(c.staged, m)
}

func (s *scope) seat(c *conn, l *lease) {
	c.key, c.epoch, c.lease, l.conn = l.key, l.epoch, l, c
	s.seated[c] = struct{}{}
	s.arbiter.census.connect(c)
}

func (s *scope) unseat(c *conn) {
	if c.lease != nil {
		c.lease.conn, c.lease = nil, nil
		delete(s.seated, c)
		s.keepUntil = time.Now().Add(s.arbiter.cfg.Lease / 2)
		s.arbiter.census.disconnect(c)
	}
}

func (s *scope) dismiss(c *conn, code websocket.StatusCode) {
	s.unseat(c)
	s.address(c)
	c.dismissal = code
}

// The methods below implement observer.

func (s *scope) settled(r *request) {
	switch c := r.lease.conn; {
	case c == nil || r.place.Waiting():
	case r.place.Held():
		s.arbiter.grants.Add(1)
		s.tell(c, &wire.Message{Type: wire.Granted, ID: r.id, Token: r.token})
	default:
		s.tell(c, &wire.Message{Type: wire.Ended, ID: r.id, Code: wire.Stolen})
	}
}

func (s *scope) detached(l *lease) {
	if l.conn != nil {
		s.dismiss(l.conn, websocket.StatusNormalClosure)
	}
}

func (s *scope) ended(l *lease) { s.arbiter.census.remove(l.key) }

func (s *scope) departed() { s.departure = true }
