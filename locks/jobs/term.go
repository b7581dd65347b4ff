package jobs

import "context"

// A Term is the time for which one tab leads a service. Its methods do not block.
type Term struct {
	s   *service
	id  termID
	ctx context.Context
	end context.CancelCauseFunc

	accept func(*IncomingCall)
	queued []*IncomingCall   // the calls that came before accept was set
	begun  map[uint64]uint64 // each caller's last call
}

func (t *Term) begin() {
	s := t.s
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.own != nil { // another Serve in this tab has lost the lock, but has not been told yet
		s.own.resign()
	}
	t.id.number, s.own = max(now(), s.latest+1), t
	t.send(frame{kind: frameLeading})
	s.follow(t.id, Leader{Tab: s.Tab(), Local: true})
}

func (t *Term) stop() {
	t.s.mu.Lock()
	defer t.s.mu.Unlock()
	t.resign()
}

// resign ends the term. It tells each caller which of its calls began, so that the others
// can go to the next leader.
func (t *Term) resign() {
	if t.s.own != t {
		return
	}
	t.s.mu.Later(func() { t.end(errReplaced) })
	for caller, number := range t.begun {
		t.send(frame{kind: frameBegun, to: caller, number: number})
	}
	t.send(frame{kind: frameResign})
	t.s.own = nil
	t.s.flush()
}

// send delivers a frame to this tab directly, and to other tabs over the bus.
func (t *Term) send(f frame) {
	s := t.s
	if s.own != t {
		return
	}
	if f.to != s.broadcaster.id {
		s.send(t.id, s.Tab(), f)
	}
	s.fromLeader(t.id, f)
}

// Publish sends a message, which must not be changed afterwards, to the subscribers
// of all tabs. After the term it does nothing. It fails only past 16 MiB, with locks.ErrLimit.
func (t *Term) Publish(message []byte) error {
	if err := checkSize(message); err != nil {
		return err
	}
	t.s.mu.Lock()
	defer t.s.mu.Unlock()
	t.send(frame{kind: frameMessage, data: message})
	return nil
}

func (t *Term) fromCaller(caller uint64, term termID, f frame) {
	switch {
	case f.kind == frameAsk:
		t.send(frame{kind: frameLeading})
	case f.kind == frameCall && term == t.id:
		t.dispatch(&IncomingCall{Method: f.text, Args: f.data, term: t, caller: caller, number: f.number})
	}
}

func (t *Term) dispatch(call *IncomingCall) {
	switch accept := t.accept; {
	case t.s.own != t || t.ctx.Err() != nil:
	case accept == nil:
		t.queued = append(t.queued, call)
	default:
		t.begun[call.caller] = call.number
		t.s.mu.Later(func() { accept(call) })
	}
}

// Accept has fn take the calls, each tab's in order. Until then they wait. fn must
// not block: Handle is easier to use.
func (t *Term) Accept(fn func(*IncomingCall)) {
	t.s.mu.Lock()
	defer t.s.mu.Unlock()
	queued := t.queued
	t.accept, t.queued = fn, nil
	for _, call := range queued {
		t.dispatch(call)
	}
}
