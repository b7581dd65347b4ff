package jobs

import (
	"context"
	"slices"
	"sync"
)

// A Leader is the tab that serves a name.
type Leader struct {
	Tab   string
	Local bool // whether it is this one
}

// A Listener has the callbacks of a service's subscriber. Either may be nil.
type Listener struct {
	// OnLeader gets the present leader, if there is one, then each new one, and nil
	// when one has gone. Messages may have been missed before any of these calls.
	OnLeader func(*Leader)
	// OnMessage gets every message of the present leader, in order.
	OnMessage func([]byte)
}

// Subscribe calls l's functions one at a time, in the order of events, until ctx ends.
// They may block: what arrives meanwhile is kept for them.
//
// The leader's own tab gets its messages too. Nothing is kept for a tab that subscribes
// later or is in the back/forward cache. A former leader's messages are dropped, even
// its last ones if they arrive after the next leader has begun. OnLeader is called
// after any such gap.
func (r *Runner) Subscribe(ctx context.Context, name string, l Listener) error {
	var mu sync.Mutex
	var backlog []func()
	arrived := make(chan bool, 1)
	later := func(callback func()) {
		mu.Lock()
		defer mu.Unlock()
		backlog = append(backlog, callback)
		trySend(arrived, true)
	}
	var relay Listener
	if l.OnLeader != nil {
		relay.OnLeader = func(who *Leader) { later(func() { l.OnLeader(who) }) }
	}
	if l.OnMessage != nil {
		relay.OnMessage = func(message []byte) { later(func() { l.OnMessage(slices.Clone(message)) }) }
	}
	stop, err := r.StartSubscribe(name, relay)
	if err != nil {
		return err
	}
	defer stop()
	for {
		select {
		case <-arrived:
		case <-ctx.Done():
			return context.Cause(ctx)
		}
		mu.Lock()
		callbacks := backlog
		backlog = nil
		mu.Unlock()
		for _, callback := range callbacks {
			if ctx.Err() == nil {
				callListener(callback)
			}
		}
	}
}

// StartSubscribe is Subscribe without the wait. l's functions must neither block nor
// change what they are given.
func (r *Runner) StartSubscribe(name string, l Listener) (stop func(), err error) {
	if err := r.checkService(name, Options{}, l.OnLeader != nil || l.OnMessage != nil); err != nil {
		return nil, err
	}
	s := r.useService(name)
	defer s.mu.Unlock()
	remove := s.subscribers.Add(l)
	if leader := s.leader; leader != nil && l.OnLeader != nil {
		s.mu.Later(func() { l.OnLeader(&leader.Leader) })
	}
	return func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		if remove() {
			s.endUse()
		}
	}, nil
}
