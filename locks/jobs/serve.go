package jobs

import (
	"context"
	"errors"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/tabonce/tabonce/locks"
)

// Serve is Lead with methods and a stream. Each time that this tab comes to lead,
// start is given the Term, on which it calls Handle and Publish.
//
// The term lasts until its context ends, whether or not start has returned. If start
// returns an error, that is an event: the tab steps down, and queues again after a
// growing pause. Serve returns when ctx ends, or for a refusal that cannot change.
func (r *Runner) Serve(ctx context.Context, name string, opts Options, start func(context.Context, *Term) error) error {
	if err := r.checkService(name, opts, start != nil); err != nil {
		return err
	}
	s := r.useService(name) // to know the terms before its own
	s.mu.Unlock()
	defer func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.release()
	}()

	var began time.Time
	c := campaign{Runner: r, name: name, opts: opts}
	c.lead = func(ctx context.Context, q *request, _ locks.Lock) error {
		defer r.refuseWaiters(name)()
		began = time.Now()
		err := q.run(ctx, 0, func(ctx context.Context) error { return s.lead(ctx, start) })
		if q.jobErr = nil; ctx.Err() != nil {
			return context.Cause(ctx)
		}
		q.report(ctx, 0, err)
		return errTermFailed
	}
	for pause := (backoff{}); ; {
		if err := c.run(ctx); !errors.Is(err, errTermFailed) {
			return err
		}
		if time.Since(began) > longestRetry {
			pause = backoff{}
		}
		sleep(ctx, pause.next(longestRetry))
	}
}

var (
	errTermFailed = errors.New("the service failed")
	errReplaced   = wrap(locks.ErrLost, errors.New("another tab leads"))
)

// lead runs one term, and returns why it ended.
func (s *service) lead(ctx context.Context, start func(context.Context, *Term) error) (err error) {
	ctx, end := context.WithCancelCause(ctx)
	t := &Term{s: s, ctx: ctx, end: end, id: termID{id: rand.Uint64() | 1}, begun: map[uint64]uint64{}}

	// Not Request, which would wait for the release. A page that is being frozen cannot.
	granted := make(chan bool, 1)
	defer s.locks.Backend().Enqueue(locks.Ask{Name: t.id.lock()}, func(e locks.Event) {
		if e.Type == locks.Granted {
			granted <- true
		} else if e.Err != nil {
			end(e.Err)
		}
	}).Release()
	defer func() {
		end(err)
		t.stop()
	}()
	select {
	case <-granted:
	case <-ctx.Done():
		return context.Cause(ctx)
	}

	t.begin()
	defer context.AfterFunc(ctx, t.stop)() // start may be slow to return
	if err := start(ctx, t); err != nil {
		return err
	}
	<-ctx.Done()
	return context.Cause(ctx)
}

// A Term is one spell of a tab as a service's leader. Its methods do not block.
type Term struct {
	s   *service
	id  termID
	ctx context.Context
	end context.CancelCauseFunc

	accept func(*Request)
	held   []*Request        // the calls that came before accept was set
	begun  map[uint64]uint64 // each caller's last call
}

func (t *Term) begin() {
	s := t.s
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.own != nil { // another Serve of this tab has lost the lock, and has yet to hear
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

// resign tells each caller how far it got, so that later calls can go to the next leader.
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

// send reaches this tab directly, and others by the bus.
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
// of all tabs. After the term it does nothing. It fails only past MaxMessage.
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
		t.take(&Request{Method: f.text, Args: f.data, term: t, caller: caller, number: f.number})
	}
}

func (t *Term) take(call *Request) {
	switch accept := t.accept; {
	case t.s.own != t || t.ctx.Err() != nil:
	case accept == nil:
		t.held = append(t.held, call)
	default:
		t.begun[call.caller] = call.number
		t.s.mu.Later(func() { accept(call) })
	}
}

// Accept has fn take the calls, each tab's in order. Until then they wait. fn must
// not block: Handle is easier to use.
func (t *Term) Accept(fn func(*Request)) {
	t.s.mu.Lock()
	defer t.s.mu.Unlock()
	held := t.held
	t.accept, t.held = fn, nil
	for _, call := range held {
		t.take(call)
	}
}

// A Method answers a call. Its context ends with the term.
type Method func(ctx context.Context, args []byte) ([]byte, error)

// Methods are a service's, by name.
type Methods map[string]Method

// Handle answers calls with methods, each call on a goroutine of its own.
func (t *Term) Handle(methods Methods) {
	var last chan struct{} // closed as the newest call begins
	t.Accept(func(call *Request) {
		method := methods[call.Method]
		if method == nil {
			call.Reply(nil, &MethodError{"NotSupportedError", `the service has no method "` + call.Method + `"`})
			return
		}
		before, begun := last, make(chan struct{})
		last = begun
		go func() {
			if before != nil { // Go starts the newest goroutine first
				<-before
			}
			var value []byte
			err := protect(func() (err error) {
				args := slices.Clone(call.Args)
				close(begun)
				value, err = method(t.ctx, args)
				return err
			})
			if err == nil || t.ctx.Err() == nil { // or else the caller hears that the leader has gone
				call.Reply(value, err)
			}
		}()
	})
}

// A Request is a call as its leader gets it. Args must not be changed.
type Request struct {
	Method string
	Args   []byte

	term           *Term
	caller, number uint64
}

// Reply answers the call, unless the term is over. The value must not be changed
// afterwards. An error that is no *MethodError gets the name "Error".
func (r *Request) Reply(value []byte, err error) {
	if tooBig := checkSize(value); tooBig != nil && err == nil {
		err = &MethodError{"LimitError", tooBig.Error()}
	}
	f := frame{kind: frameResult, to: r.caller, number: r.number, data: value}
	if named, ok := errors.AsType[*MethodError](err); ok {
		f.kind, f.text, f.data = frameError, named.Name, []byte(named.Message)
	} else if err != nil {
		f.kind, f.text, f.data = frameError, "Error", []byte(err.Error())
	}
	r.term.s.mu.Lock()
	defer r.term.s.mu.Unlock()
	r.term.send(f)
}
