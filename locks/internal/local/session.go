package local

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/tabonce/tabonce/locks"
	"github.com/tabonce/tabonce/locks/internal/transient"
	"github.com/tabonce/tabonce/locks/internal/wire"
)

const (
	// minLogBytes keeps a small log from being compacted at every step.
	minLogBytes = 16 << 10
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
	syncing, again bool // a transaction is under way; another must follow it
	ownEntry       bool // the entry being replayed is this tab's

	joining   bool // it has yet to register for this generation
	active    bool // every live tab has declared its holds, so it may make requests
	joinPause time.Duration

	peers    map[string]*peer
	pingedBy map[string]bool // the tabs that have pinged this one
	answers  []pendingAnswer
	polling  bool
}

func newSession(c *Client) *session {
	id := wire.NewLifelineID()
	if c.browser.IsWorker() {
		id += workerSuffix
	}
	return &session{Client: c, id: id, peers: map[string]*peer{}, pingedBy: map[string]bool{}}
}

// locked runs do under the client's lock, unless the session is over.
func (s *session) locked(do func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.session == s {
		do()
	}
}

func (s *session) after(delay time.Duration, do func()) *time.Timer {
	return time.AfterFunc(delay, func() { s.locked(do) })
}

func (s *session) add(o op) { s.unwritten = append(s.unwritten, o) }

// sync writes all that is ready, and reads what others have written. Whatever
// becomes ready meanwhile shares the next transaction.
func (s *session) sync() {
	if s.again = s.syncing; s.syncing {
		if s.frozen && s.active {
			s.releaseNow()
		}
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

// releaseNow writes the releases of holds for a frozen page, which will not hear
// that the transaction under way is over.
func (s *session) releaseNow() {
	var ops []op
	s.unwritten = slices.DeleteFunc(s.unwritten, func(o op) bool {
		wasHeld := o.kind == released && o.token != 0
		if wasHeld {
			ops = append(ops, o)
		}
		return wasHeld
	})
	if ops == nil {
		return
	}
	w := Write{Generation: s.generation, Cursor: s.cursor, Entry: encode(uint64(time.Now().UnixMicro()), ops)}
	s.browser.Sync(w, func(tail Tail, err error) {
		s.locked(func() {
			for _, o := range ops {
				if t := s.tickets[o.id]; t != nil && err == nil && tail.Generation == w.Generation {
					t.finish()
				} else if t != nil {
					s.add(o)
				}
			}
			s.sync()
		})
	})
}

func (s *session) read(tail Tail, wrote bool) error {
	if tail.Generation != s.generation {
		s.join(tail.Generation)
		wrote = false
	}
	for i, entry := range tail.Entries {
		s.ownEntry = wrote && i == len(tail.Entries)-1
		s.logBytes += len(entry)
		if err := s.state.replay(entry, s); err != nil {
			s.generation = "" // so that the next read starts over, and cannot skip this entry
			return err
		}
		s.cursor = tail.Cursor
	}
	if !wrote {
		s.monitorAll() // the holders may have changed since the last read
	}
	return nil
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
	s.failures, s.joining = 0, !s.active
	err := fmt.Errorf("%w: %w", locks.ErrUnavailable, cause)
	if errors.Is(cause, wire.ErrOtherFallback) {
		err = transient.Mark(err) // the other tab may close
	}
	for _, t := range s.tickets.InOrder() {
		if t.phase == waiting {
			t.fail(err)
			t.withdraw()
		}
	}
	if !s.has(held) {
		s.close(cause)
		return
	}
	s.startPolling()
	if !s.syncing {
		s.wakeOthers()
	}
}

// wakeOthers wakes the tabs that may be waiting for a release that cannot be written.
func (s *session) wakeOthers() {
	s.syncing, s.again = true, false
	s.browser.Sync(Write{Generation: s.generation, Cursor: s.cursor}, func(tail Tail, err error) {
		s.locked(func() {
			if err == nil {
				_ = s.read(tail, false) // the next sync meets the same error
			}
			for tab := range s.state.requests {
				if tab != s.id {
					s.send(tab, message{kind: wakeMessage})
				}
			}
			if s.syncing = false; s.again {
				s.sync()
			}
		})
	})
}

// applied implements observer.
func (s *session) applied(o *op) {
	if o.kind == snapshotStart {
		s.logBytes = 0
	}
	if o.kind == gone {
		delete(s.pingedBy, o.tab)
		s.monitorAll()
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
	case r.queued.Waiting():
		s.monitorAhead(r)
	}
}

// changed implements observer. The tab that wrote the entry sends a message to each tab whose
// request it granted or stole.
func (s *session) changed(r *request) {
	t := s.tickets[r.id]
	switch {
	case r.tab != s.id && !s.ownEntry:
	case r.tab != s.id && r.queued.Held():
		s.send(r.tab, message{kind: grantMessage, generation: s.generation, id: r.id, token: r.token})
	case r.tab != s.id:
		s.send(r.tab, message{kind: wakeMessage})
	case t == nil:
	case r.queued.Held():
		t.grant(r.token)
	case t.phase != releasing || t.token != 0:
		if t.fail(locks.ErrStolen); t.phase != releasing {
			t.withdraw()
		}
	}
}
