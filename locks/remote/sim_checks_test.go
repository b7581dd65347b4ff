//go:build !js

package remote_test

import (
	"errors"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/tabonce/tabonce/locks"
)

func (s *sim) checkEvents(t *testing.T) {
	h := &s.history
	assert.Empty(t, h.disorder, "events came twice or out of order")
	prompt := func(tab *simTab, asked, answered moment) bool {
		deadline := asked.time.Add(3*time.Second + lease/20)
		return tab.crashed || tab.pausedBetween(asked.time, deadline) || answered.tick != never && !answered.time.After(deadline)
	}
	for _, r := range h.requests {
		if r.IfAvailable || r.Steal {
			assert.True(t, prompt(r.tab, r.asked, earliest(r.granted, r.ended, r.releasing)), "%s was not answered promptly", r.ClientID)
		} else if !errors.Is(r.err, locks.ErrStolen) && !r.granted.happened() {
			assert.NoError(t, r.err, "%s should have waited", r.ClientID)
		}
		if r.tab.HasLifeline() {
			assert.False(t, r.doubted.happened(), "%s was doubted", r.ClientID)
		}
		if r.tab.HasLifeline() && !r.left.happened() || r.tab.protected && r.ended.tick < r.releasing.tick {
			assert.NotErrorIs(t, r.err, locks.ErrLost, "%s was taken from a live holder", r.ClientID)
		}
	}
	for _, q := range h.queries {
		assert.True(t, prompt(q.tab, q.asked, earliest(q.answered)), "a query of %s was not answered promptly", q.tab.name)
	}
}

// checkOneHolder is the promise of lifelines. A callback runs until it returns or
// its tab is gone, whatever it is told, and only a steal lets another run beside it.
func (h *history) checkOneHolder(t *testing.T) {
	for _, first := range h.requests {
		for _, second := range h.requests {
			overlap := first.granted.happened() && first.granted.tick < second.granted.tick &&
				second.granted.tick < earliest(first.releasing, first.left, first.buried).tick
			if overlap && first.conflictsWith(second) && first.tab.HasLifeline() && second.tab.HasLifeline() &&
				!h.mayBeStolen(first, second.granted) && !h.mayBeStolen(second, second.granted) {
				t.Errorf("%s ran beside %s", second.ClientID, first.ClientID)
			}
		}
	}
}

// checkWarnings is the promise of a timed lease: a holder is warned before its
// successor starts, and no grant starts late.
func (h *history) checkWarnings(t *testing.T) {
	for _, older := range h.requests {
		for _, newer := range h.requests {
			if !older.conflictsWith(newer) || older.token == 0 || older.token >= newer.token || older.tab.HasLifeline() && newer.tab.HasLifeline() {
				continue
			}
			stopped := earliest(older.doubted, older.ended, older.releasing, older.buried)
			switch {
			case stopped.tick < newer.granted.tick:
			case h.mayBeStolen(older, newer.granted):
			case older.granted.tick > newer.granted.tick:
				t.Errorf("%s started after its successor %s", older.ClientID, newer.ClientID)
			case !older.tab.pausedBetween(newer.granted.time.Add(-lease/2), newer.granted.time):
				t.Errorf("%s started while %s ran unwarned", newer.ClientID, older.ClientID)
			}
		}
	}
}

func (r *request) conflictsWith(other *request) bool {
	return r.Name == other.Name && (r.Mode == locks.Exclusive || other.Mode == locks.Exclusive)
}

func (h *history) mayBeStolen(victim *request, by moment) bool {
	return slices.ContainsFunc(h.requests, func(r *request) bool {
		return r.Steal && r != victim && r.Name == victim.Name &&
			r.asked.tick < by.tick && min(earliest(r.granted).tick, r.goneBy()) > victim.asked.tick
	})
}

func (s *sim) checkTokens(t *testing.T) {
	// A new store knows only its clock, and the tokens of the tabs that are alive.
	if s.changedStore && s.setClockBack {
		return
	}
	for _, r := range s.requests {
		for _, later := range s.requests {
			if r == later || r.token == 0 || later.token == 0 {
				continue
			}
			if r.token == later.token || r.token > later.token && r.granted.tick < later.asked.tick {
				t.Errorf("the token of %s is not above that of %s", later.ClientID, r.ClientID)
			}
		}
	}
}
