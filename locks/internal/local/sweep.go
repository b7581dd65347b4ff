package local

import (
	"math/rand/v2"
	"time"
)

const (
	maxSweepDelay = 2 * time.Second
	// A longer roster is swept at once, in case no tab lives until its delay is over.
	maxUnsweptRoster = 32
)

// sweepSoon sweeps after a random delay. When a browser restores its tabs, one of them
// then removes their dead predecessors, and the rest find nothing to do.
func (s *session) sweepSoon(place string, roster map[string]string) {
	if len(roster) > maxUnsweptRoster {
		s.sweep(roster)
		return
	}
	s.after(maxSweepDelay/2+rand.N(maxSweepDelay/2), func() {
		if s.active && place == s.place() {
			s.browser.Register(place, func(roster map[string]string, _ error) { s.locked(func() { s.sweep(roster) }) })
		}
	})
}

// sweep pings every tab, to remove those that died while nobody monitored them.
func (s *session) sweep(roster map[string]string) {
	for tab := range roster {
		s.ping(tab)
	}
	for tab := range s.state.requests {
		s.ping(tab)
	}
}
