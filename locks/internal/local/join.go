package local

import (
	"fmt"
	"strings"
	"time"

	"github.com/tabonce/tabonce/locks"
	"github.com/tabonce/tabonce/locks/internal/wire"
)

const firstJoinPause = 50 * time.Millisecond

// join starts on a log that is new to this tab. The tab may hold locks from a log
// that was deleted, so it first declares those.
func (s *session) join(generation string) {
	s.generation, s.state, s.cursor, s.logBytes = generation, state{}, 0, 0
	s.unwritten, s.answers, s.joining, s.active = nil, nil, true, false
	for _, t := range s.tickets.InOrder() {
		switch t.logged = t.phase == held; t.phase {
		case held:
			s.add(t.op(holding))
		case releasing:
			t.finish()
		case waiting, done:
		}
	}
}

// place is what this tab notes on the roster, to show which log it is on.
func (s *session) place() string { return wire.LocalPlace + s.generation }

// register makes the tab active once every other live tab has registered for the
// same generation. Each tab writes its roster entry before it reads the roster, so of any two
// tabs at least one sees the other.
func (s *session) register() {
	if s.joining { // the log was deleted again, and the holds must be declared first
		return
	}
	place := s.place()
	s.browser.Register(place, func(roster map[string]string, err error) {
		s.locked(func() {
			switch {
			case place != s.place() || s.active:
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
				s.registerLater()
			default:
				s.fail(wire.ErrOtherFallback)
			}
			answered = true
		}
		s.browser.Probe(id, func(gone bool) { s.locked(func() { decide(gone) }) })
		if !strings.HasPrefix(other, wire.LocalPlace) {
			s.after(3*checkTimeout, func() { decide(false) }) // it is blocked or frozen
		}
		return
	}
	s.active, s.joinPause = true, 0
	for _, t := range s.tickets.InOrder() {
		if t.phase == waiting {
			t.log()
		}
	}
	s.sync()
	s.sweepSoon(place, roster)
}

// registerLater gives other tabs time to declare their holds in a new log.
func (s *session) registerLater() {
	s.joinPause = min(max(2*s.joinPause, firstJoinPause), pollEvery)
	for _, t := range s.tickets.InOrder() {
		if s.joinPause > checkTimeout && t.phase == waiting && (t.answer != nil || t.ask.IfAvailable || t.ask.Steal) {
			t.end(fmt.Errorf("%w: the locks were deleted, and another tab has yet to say which it holds", locks.ErrUnavailable))
		}
	}
	s.after(s.joinPause, s.register)
}
