//go:build !js

package remote_test

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/tabonce/tabonce/locks"
	"github.com/tabonce/tabonce/locks/internal/test/testbed"
	"github.com/tabonce/tabonce/locks/internal/wire"
	"github.com/tabonce/tabonce/locks/remote"
)

// A history is what the tabs of a simulation did and were told.
type history struct {
	mu       sync.Mutex
	start    time.Time
	ticks    int64
	story    strings.Builder
	requests []*request
	queries  []*query
	disorder []string // events that came twice, or after Released
}

// A moment's tick orders it among those that share a time.
type moment struct {
	tick int64
	time time.Time
}

const never = math.MaxInt64

func (m moment) happened() bool { return m.tick != 0 }

func earliest(moments ...moment) (first moment) {
	first.tick = never
	for _, m := range moments {
		if m.happened() && m.tick < first.tick {
			first = m
		}
	}
	return first
}

type simTab struct {
	*testbed.Tab
	name      string
	protected bool

	frozen, crashed bool
	outages         int
	pauses          [][2]time.Time

	secret string
	// Each barrier is a call and its answer: by the second, the arbiter had
	// acted on all that the tab did before the first.
	barriers [][2]int64
}

type request struct {
	locks.Ask // its ClientID names the request
	tab       *simTab
	ticket    locks.Ticket

	asked, granted, doubted, ended, releasing, released, left, buried moment

	token     uint64
	err       error
	trips     []trip
	id        uint64 // on the wire
	refused   bool   // as busy, which its tab may be holding back
	confirmed bool   // the arbiter answered its release
}

// A trip is a request's time under one lease. A waiter whose tab loses its
// lease, or gives it up, makes another.
type trip struct{ sent, lost moment }

func (r *request) underway() bool {
	return len(r.trips) > 0 && !r.trips[len(r.trips)-1].lost.happened()
}

func (r *request) waits() bool { return !r.granted.happened() && !r.ended.happened() }

type query struct {
	tab             *simTab
	asked, answered moment
	snapshot        locks.Snapshot
	err             error
}

func (h *history) locked(do func()) {
	h.mu.Lock()
	defer h.mu.Unlock()
	do()
}

func (h *history) note(format string, args ...any) (now moment) {
	h.locked(func() { now = h.mark(format, args...) })
	return now
}

func (h *history) mark(format string, args ...any) moment {
	h.ticks++
	fmt.Fprintf(&h.story, "\n%10.6f %s", time.Since(h.start).Seconds(), fmt.Sprintf(format, args...))
	return moment{h.ticks, time.Now()}
}

// watch notes what callers are not told: when a request leaves the tab, and
// when the tab's lease turns out to be over.
func (h *history) watch(tab *simTab) {
	tab.Tap = func(m wire.Message) {
		h.mu.Lock()
		defer h.mu.Unlock()
		if m.Type == wire.Request {
			h.send(m)
		}
		for _, r := range h.requests {
			r.refused = r.refused || m.Code == wire.Busy && r.tab == tab && r.id == m.ID
		}
		if m.Type != wire.Welcome {
			return
		}
		if tab.secret != "" && tab.secret != m.Secret {
			h.noteLeaseEnd(tab)
			now := h.mark("%s has a new lease", tab.name)
			tab.barriers = append(tab.barriers, [2]int64{now.tick, now.tick})
		}
		tab.secret = m.Secret
	}
}

func (h *history) send(m wire.Message) {
	for _, r := range h.requests {
		if r.ClientID != m.ClientID {
			continue
		}
		if r.refused { // the holder turned out to be gone, and this try is the one that counts
			r.trips, r.refused = r.trips[:len(r.trips)-1], false
		}
		if r.id = m.ID; !r.underway() {
			r.trips = append(r.trips, trip{sent: h.mark("\t%s is sent", r.ClientID)})
		}
	}
}

// leave notes that the tab's page was left, which ends its callbacks.
func (h *history) leave(tab *simTab) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.noteLeaseEnd(tab)
	for _, r := range h.requests {
		if r.tab == tab && r.granted.happened() && !r.left.happened() {
			r.left = moment{h.ticks, time.Now()}
		}
	}
}

func (h *history) noteLeaseEnd(tab *simTab) {
	now := h.mark("%s is without its lease", tab.name)
	for _, r := range h.requests {
		if r.tab == tab && r.underway() && !r.released.happened() {
			r.trips[len(r.trips)-1].lost = now
		}
	}
}

func (h *history) noteDeath(tab *simTab) {
	tab.crashed = true
	now := h.note("%s is gone", tab.name)
	for _, r := range h.requests {
		if r.tab == tab && !r.released.happened() {
			r.buried = now
		}
	}
}

func (h *history) unreleased(tab *simTab) []*request {
	return slices.DeleteFunc(slices.Clone(h.requests), func(r *request) bool { return r.tab != tab || r.releasing.happened() })
}

func (h *history) ask(tab *simTab, ask locks.Ask) {
	ask.ClientID = fmt.Sprint("r", len(h.requests))
	r := &request{Ask: ask, tab: tab, asked: h.note("%s asks %s: %s %+v", tab.name, ask.ClientID, ask.Name, ask.Options)}
	h.locked(func() { h.requests = append(h.requests, r) })
	r.ticket = tab.Client.Enqueue(ask, func(e locks.Event) { h.record(r, e) })
}

func (h *history) record(r *request, e locks.Event) {
	connected := r.tab.Client.State() == remote.Connected
	h.mu.Lock()
	defer h.mu.Unlock()
	if r.tab.crashed {
		return
	}
	at := []*moment{&r.granted, &r.doubted, &r.ended, &r.released}[e.Type]
	if at.happened() || r.released.happened() || e.Type == locks.Granted && r.ended.happened() {
		h.disorder = append(h.disorder, r.ClientID)
	}
	*at = h.mark("\t%s %s %d %v", r.ClientID, []string{"granted", "doubted", "ended", "released"}[e.Type], e.Token, e.Err)
	switch e.Type {
	case locks.Granted:
		r.token = e.Token
		r.tab.barriers = append(r.tab.barriers, [2]int64{r.asked.tick, at.tick})
	case locks.Ended:
		r.err = e.Err
	case locks.Released:
		r.confirmed = connected && !errors.Is(r.err, locks.ErrUnavailable)
	case locks.Doubted:
	}
}

func (h *history) release(r *request) {
	r.releasing = h.note("%s releases %s", r.tab.name, r.ClientID)
	r.ticket.Release()
}

func (h *history) query(tab *simTab) {
	q := &query{tab: tab, asked: h.note("%s queries", tab.name)}
	h.locked(func() { h.queries = append(h.queries, q) })
	tab.Client.Query(func(snapshot locks.Snapshot, err error) {
		h.mu.Lock()
		defer h.mu.Unlock()
		q.answered, q.snapshot, q.err = h.mark("\t%s sees %v %v", tab.name, snapshot, err), snapshot, err
		if err == nil {
			tab.barriers = append(tab.barriers, [2]int64{q.asked.tick, q.answered.tick})
		}
	})
}

// processedBy bounds when the arbiter acted on what the tab did at m.
func (tab *simTab) processedBy(m moment) int64 {
	for _, barrier := range tab.barriers {
		if barrier[0] > m.tick {
			return barrier[1]
		}
	}
	return never
}

// goneBy bounds when the request left the arbiter for good.
func (r *request) goneBy() int64 {
	bound := r.tab.processedBy(earliest(r.releasing, r.ended))
	if r.confirmed {
		return min(bound, r.released.tick)
	}
	return bound
}

func (tab *simTab) pausedBetween(from, to time.Time) bool {
	return slices.ContainsFunc(tab.pauses, func(p [2]time.Time) bool { return !p[0].After(to) && !p[1].Before(from) })
}
