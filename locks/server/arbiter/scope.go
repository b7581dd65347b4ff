package arbiter

import (
	"time"

	"github.com/coder/websocket"

	"github.com/tabonce/tabonce/locks/internal/wire"
)

// A scope is this replica's cached state of one browser or user, with the connections
// that its tabs have here. During a batch only the goroutine that decides it may
// touch it, except for busy and queued.
type scope struct {
	arbiter *Arbiter
	id      ScopeID
	scopeLog
	storeID    string // the identity of the store that the log was read from
	unreadable error  // why the log cannot be replayed

	conns      map[*conn]struct{}
	keepUntil  time.Time // when the scope may leave the cache, if it has no connections
	nextExpiry time.Time // no lease runs out before this

	// Only the loop uses these.
	busy   bool   // it is in a batch
	queued []task // for its next batch

	separate  bool          // it is being decided on a goroutine of its own
	queryTime time.Duration // spent on queries in its last batch
	redo      bool          // its batch was put off, to be decided on a goroutine of its own
	batch
}

// A batch is the tasks that a scope is deciding together, and what they have left to do.
type batch struct {
	tasks       []task
	touched     []*conn
	mustSync    bool // tabs may not be told of it until it is on disk
	tabHeard    bool // so timed leases may expire
	beatAll     bool // send every tab a Beat
	newlyAbsent bool // a lease became absent, so the other tabs should check on it
}

// A session is the part of a conn that belongs to its scope: the lease that it
// serves, and the messages staged for it.
type session struct {
	key   leaseKey
	epoch uint64
	lease *lease // nil before the Hello, and once the lease has ended or moved

	// What to send once the batch is stored.
	touched   bool
	renewing  bool
	frames    uint64
	staged    []byte
	closeCode websocket.StatusCode
}

func newScope(a *Arbiter, id ScopeID) *scope {
	s := &scope{arbiter: a, id: id, conns: map[*conn]struct{}{}}
	s.silence, s.observer = a.cfg.silence(), s
	return s
}

func (s *scope) large() bool { return s.size() > largeScopeBytes }

// decide runs the batch's tasks on the latest state, and returns what to store. storeID
// is the store's identity, and is set whenever the scope is not in the cache.
func (s *scope) decide(storeID string, now time.Time, tail Tail) (Write, bool) {
	s.queryTime = 0
	lostTrack := tail.Whole && s.seq != 0
	if tail.Whole {
		// The tabs may have missed grants since the cursor. Resuming repeats them.
		for c := range s.conns {
			s.stageClose(c, websocket.StatusTryAgainLater)
		}
		s.forget()
		s.storeID, s.nextExpiry = storeID, time.Time{}
	}
	if s.redo = lostTrack || !s.separate && tail.large(); s.redo {
		return Write{}, false
	}
	if s.unreadable = s.catchUp(now, tail); s.unreadable != nil {
		s.arbiter.cfg.Logger.Error("arbiter: a scope cannot be read and is left as it is", "error", s.unreadable)
		for c := range s.conns {
			s.stageClose(c, websocket.StatusTryAgainLater)
		}
		s.forget()
	}
	// A log that was just loaded may end in grants that never reached the disk. Sync it before a
	// resuming tab is told of them.
	s.mustSync = tail.Whole && !s.isNew
	s.recoverFromLoss(tail.Floor)
	for _, t := range s.tasks {
		if t.run != nil {
			t.run(s)
		}
	}
	if s.tabHeard {
		s.expire()
	}
	if s.newlyAbsent {
		s.requestChecksOfAll()
	}
	s.updateSyncMode()
	return s.write(s.id, s.arbiter.cfg.staleness())
}

// finish ends the batch, once the store has answered.
func (s *scope) finish(err error) {
	if err != nil {
		s.discard()
	} else {
		s.flush()
	}
	for _, t := range s.tasks {
		if t.done != nil {
			t.done(err)
		}
	}
	s.batch = batch{}
}

// flush sends the staged messages, now that the batch is stored.
func (s *scope) flush() {
	for _, c := range s.touched {
		// A request that only joins a queue gets no answer, which would wake its tab for nothing.
		if c.renewing || len(c.staged) > 0 {
			var confirmation []byte
			if c.frames > 0 {
				confirmation = wire.Append(make([]byte, 0, 12), &wire.Message{Type: wire.Heard, Frames: c.frames})
			}
			c.send(confirmation, c.staged)
		}
		if c.closeCode != 0 {
			c.close(c.closeCode, "")
		}
		c.touched, c.renewing, c.frames, c.staged = false, false, 0, nil
	}
	if s.beatAll {
		for c := range s.conns {
			c.beat()
		}
	}
}

// discard forgets the scope after a failed update, which may or may not be stored.
// Its tabs reconnect, and repeat what the store turns out to lack.
func (s *scope) discard() {
	for c := range s.conns {
		s.stageClose(c, websocket.StatusTryAgainLater)
	}
	for _, c := range s.touched {
		c.closeForStore()
	}
	s.forget()
}

// touch puts c on the list that flush goes through.
func (s *scope) touch(c *conn) {
	if !c.touched {
		c.touched = true
		s.touched = append(s.touched, c)
	}
}

// stage queues a message to be sent once the batch is stored.
func (s *scope) stage(c *conn, m *wire.Message) {
	s.touch(c)
	c.staged = wire.Append(c.staged, m)
}

func (s *scope) bind(c *conn, l *lease) {
	c.key, c.epoch, c.lease, l.conn = l.key, l.epoch, l, c
	s.conns[c] = struct{}{}
	s.arbiter.counter.connect(c)
}

func (s *scope) unbind(c *conn) {
	if c.lease != nil {
		c.lease.conn, c.lease = nil, nil
		delete(s.conns, c)
		s.keepUntil = time.Now().Add(s.arbiter.cfg.Lease / 2)
		s.arbiter.counter.disconnect(c)
	}
}

func (s *scope) stageClose(c *conn, code websocket.StatusCode) {
	s.unbind(c)
	s.touch(c)
	c.closeCode = code
}

// The methods below implement observer.

func (s *scope) requestChanged(r *request) {
	switch c := r.lease.conn; {
	case c == nil || r.node.Waiting():
	case r.node.Held():
		s.arbiter.grants.Add(1)
		s.stage(c, &wire.Message{Type: wire.Granted, ID: r.id, Token: r.token})
	default:
		s.stage(c, &wire.Message{Type: wire.Ended, ID: r.id, Code: wire.Stolen})
	}
}

func (s *scope) leaseDetached(l *lease) {
	if l.conn != nil {
		s.stageClose(l.conn, websocket.StatusNormalClosure)
	}
}

func (s *scope) leaseEnded(l *lease) { s.arbiter.counter.remove(leaseID{s.id, l.key}) }

func (s *scope) leaseAbsent() { s.newlyAbsent = true }
