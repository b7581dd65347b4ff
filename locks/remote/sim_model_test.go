//go:build !js

package remote_test

import (
	"errors"
	"slices"
	"testing"
	"time"

	"github.com/anishathalye/porcupine"
	"github.com/stretchr/testify/require"

	"github.com/tabonce/tabonce/locks"
)

// An attempt is one trip of a request, as the model sees it.
type attempt struct {
	locks.Ask
	token uint64 // if the tab saw a grant
}

// A resource is the Web Locks spec's state for one name, which shares no code
// with the arbiter. Its methods change a copy, and report whether the spec
// allows what the tab saw.
type resource struct {
	held, queue []*attempt
	stolen      []*attempt
	void        []*attempt // withdrawn before they arrived
	token       uint64
}

type step func(*resource) bool

var specModel = porcupine.Model{
	Init: func() any { return resource{} },
	Step: func(state, input, _ any) (bool, any) {
		next, _ := state.(resource)
		apply, _ := input.(step)
		return apply(&next), next
	},
	Equal: func(state, other any) bool {
		a, _ := state.(resource)
		b, _ := other.(resource)
		return a.token == b.token && slices.Equal(a.queue, b.queue) &&
			sameSet(a.held, b.held) && sameSet(a.stolen, b.stolen) && sameSet(a.void, b.void)
	},
}

func sameSet[T comparable](a, b []T) bool {
	return len(a) == len(b) && !slices.ContainsFunc(a, func(v T) bool { return !slices.Contains(b, v) })
}

func with(list []*attempt, more ...*attempt) []*attempt { return slices.Concat(list, more) }

func take(list *[]*attempt, a *attempt) bool {
	i := slices.Index(*list, a)
	if i >= 0 {
		*list = slices.Concat((*list)[:i], (*list)[i+1:])
	}
	return i >= 0
}

// grantable is the spec's "a lock request is grantable".
func (r *resource) grantable(a *attempt) bool {
	if len(r.queue) > 0 && r.queue[0] != a {
		return false
	}
	return !slices.ContainsFunc(r.held, func(h *attempt) bool { return a.Mode == locks.Exclusive || h.Mode == locks.Exclusive })
}

// process is the spec's "process the lock request queue", with growing tokens.
func (r *resource) process() bool {
	for len(r.queue) > 0 && r.grantable(r.queue[0]) {
		a := r.queue[0]
		if a.token != 0 && a.token <= r.token {
			return false
		}
		r.queue, r.held, r.token = r.queue[1:], with(r.held, a), max(r.token, a.token)
	}
	return true
}

// request is the spec's "request a lock".
func (a *attempt) request(r *resource) bool {
	switch {
	case take(&r.void, a), a.IfAvailable && !r.grantable(a):
	case a.Steal:
		r.stolen, r.held, r.queue = with(r.stolen, r.held...), nil, with([]*attempt{a}, r.queue...)
	default:
		r.queue = with(r.queue, a)
	}
	return r.process()
}

// withdraw is the spec's "release the lock" and "abort the request".
func (a *attempt) withdraw(r *resource) bool {
	if !take(&r.held, a) && !take(&r.queue, a) && !take(&r.stolen, a) {
		r.void = with(r.void, a)
	}
	return r.process()
}

func (a *attempt) release(r *resource) bool  { return a.isHeld(r) && a.withdraw(r) }
func (a *attempt) isHeld(r *resource) bool   { return slices.Contains(r.held, a) }
func (a *attempt) isStolen(r *resource) bool { return slices.Contains(r.stolen, a) }
func (a *attempt) isBusy(r *resource) bool   { return !r.grantable(a) }

func shows(snapshot locks.Snapshot, name string) step {
	own := func(infos []locks.Info) []locks.Info {
		return slices.DeleteFunc(slices.Clone(infos), func(i locks.Info) bool { return i.Name != name })
	}
	held, pending := own(snapshot.Held), own(snapshot.Pending)
	return func(r *resource) bool {
		return sameSet(held, describe(r.held)) && slices.Equal(pending, describe(r.queue))
	}
}

func describe(attempts []*attempt) (infos []locks.Info) {
	for _, a := range attempts {
		infos = append(infos, locks.Info{Name: a.Name, Mode: a.Mode, ClientID: a.ClientID})
	}
	return infos
}

type operations []porcupine.Operation

func (ops *operations) add(apply step, from, to int64) {
	*ops = append(*ops, porcupine.Operation{Input: apply, Call: from, Return: to})
}

// addRequest says what must have happened at the arbiter, and between when.
func (ops *operations) addRequest(r *request, queries []*query) {
	var previousGone int64
	for i, trip := range r.trips {
		a, sent, gone, next := &attempt{Ask: r.Ask}, trip.sent.tick, r.goneBy(), int64(never)
		last := i == len(r.trips)-1
		if !last {
			next = r.trips[i+1].sent.tick
			gone = min(gone, r.tab.processedBy(trip.lost), earliest(r.granted).tick)
		} else if errors.Is(r.err, locks.ErrBusy) {
			ops.add(a.isBusy, sent, r.ended.tick)
			return
		}
		arrived := r.tab.processedBy(trip.sent)
		if last && r.granted.happened() {
			a.token, arrived = r.token, min(arrived, r.granted.tick)
			ops.add(a.isHeld, sent, r.granted.tick)
		}
		if last && errors.Is(r.err, locks.ErrStolen) {
			ops.add(a.isStolen, sent, r.ended.tick)
		}

		leave, kept := a.withdraw, sent
		switch {
		case !last || !r.confirmed:
		case r.granted.happened() && r.err == nil:
			// A holder that was told of no theft or loss had the lock to the end.
			leave, kept = a.release, r.releasing.tick
		case !trip.lost.happened():
			kept = earliest(r.releasing, r.ended).tick
		}
		// The model would work this out from the snapshots, but far more slowly.
		for _, q := range queries {
			switch shown := q.shows(r); {
			case shown && q.asked.tick > previousGone && q.answered.tick < next:
				arrived, kept = min(arrived, q.answered.tick), max(kept, q.asked.tick)
			case !shown && q.asked.tick > max(arrived, kept) && !errors.Is(r.err, locks.ErrStolen):
				gone = min(gone, q.answered.tick)
			}
		}
		ops.add(a.request, sent, min(arrived, gone))
		ops.add(leave, kept, gone)
		previousGone = gone
	}
}

func backwards(op porcupine.Operation) bool { return op.Return < op.Call }

func (q *query) shows(r *request) bool {
	info := locks.Info{Name: r.Name, Mode: r.Mode, ClientID: r.ClientID}
	return slices.Contains(q.snapshot.Held, info) || slices.Contains(q.snapshot.Pending, info)
}

func (h *history) checkAgainstSpec(t *testing.T) {
	queries := slices.DeleteFunc(slices.Clone(h.queries), func(q *query) bool { return !q.answered.happened() || q.err != nil })
	for _, name := range simNames {
		var ops operations
		for _, r := range h.requests {
			if r.Name == name {
				ops.addRequest(r, queries)
				require.False(t, slices.ContainsFunc(ops, backwards), "%s was seen both there and gone", r.ClientID)
			}
		}
		for _, q := range queries {
			ops.add(shows(q.snapshot, name), q.asked.tick, q.answered.tick)
		}
		verdict := porcupine.CheckOperationsTimeout(specModel, ops, time.Minute)
		require.Equal(t, porcupine.Ok, verdict, "the history of %q against the spec", name)
	}
}
