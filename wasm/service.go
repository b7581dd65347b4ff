//go:build js

package main

import (
	"context"
	"errors"
	"time"

	"github.com/hack-pad/safejs"

	"github.com/tabonce/tabonce/internal/browser/jsx"
	"github.com/tabonce/tabonce/locks/jobs"
)

// A sender is a page or frame that sends letters.
type sender struct {
	runner *jobs.Runner
	err    error
}

var (
	senders = map[int]sender{}
	// inFlight has the function that cancels each call to a service.
	inFlight = map[int]func(error){}
)

// connect comes before a sender's first letter.
func connect(id int, _ []safejs.Value) {
	m, err := manager(safejs.Undefined())
	s := sender{err: err}
	if err == nil {
		s.runner = runner(m)
	}
	senders[id] = s
}

// post takes the name of a service or outbox, and letters for it.
func post(id int, args []safejs.Value) {
	s, name := senders[id], jsx.GoString(args[0])
	for packed, _ := jsx.GoBytes(args[1]); len(packed) > 0; {
		var l letter
		switch l, packed = unpack(packed); {
		case s.err != nil:
			answer(l.id, nil, s.err)
		case l.kind == letterCall:
			s.call(name, l)
		case l.kind == letterEnqueue:
			ctx := jobs.WithStart(context.Background(), time.UnixMilli(int64(l.number)))
			s.runner.StartEnqueue(ctx, name, l.data, func(err error) { answer(l.id, nil, err) })
		default:
			if c := calls[l.id]; c != nil && c.term != nil {
				c.term.take(l)
			}
		}
	}
}

func (s sender) call(name string, l letter) {
	id, over := l.id, false
	cancel := s.runner.StartCall(name, l.text, l.data, jobs.CallOptions{Retry: l.number != 0}, func(value []byte, err error) {
		mailMu.Lock()
		over = true
		delete(inFlight, id)
		mailMu.Unlock()
		answer(id, value, err)
	})
	mailMu.Lock()
	defer mailMu.Unlock()
	if !over {
		inFlight[id] = cancel
	}
}

func cancelInFlight(id int) {
	mailMu.Lock()
	cancel := inFlight[id]
	mailMu.Unlock()
	if cancel != nil {
		cancel(errSignal)
	}
}

func answer(id int, value []byte, err error) {
	l := letter{kind: letterResult, id: id, data: value}
	if thrown, ok := errors.AsType[*jobs.MethodError](err); ok {
		l.kind, l.text, l.data = letterThrown, thrown.Name, []byte(thrown.Message)
	} else if err != nil {
		l.kind, l.text, l.data = letterFailed, errorName(err), []byte(err.Error())
	}
	send(l)
}

// A term is a jobs.Term, and the calls that the runtime has yet to answer.
type term struct {
	*jobs.Term
	requests map[int]*jobs.Request
}

// lastRequest is not a term's own, or a former term's answer could pass for a later one's.
var lastRequest int

func (c *call) serve(ctx context.Context, t *jobs.Term) error {
	c.term = &term{t, map[int]*jobs.Request{}}
	_, err := c.perform(ctx, 0, "", false)
	c.term = nil
	return err
}

func (t *term) take(l letter) {
	number := int(l.number)
	switch l.kind {
	case letterAccept:
		t.Accept(func(r *jobs.Request) { send(letter{letterCall, number, float64(t.keep(r)), r.Method, r.Args}) })
	case letterMessage:
		if err := t.Publish(l.data); err != nil {
			tell(number, newsFailed, failure(err))
		}
	default:
		t.reply(number, l)
	}
}

func (t *term) keep(r *jobs.Request) (number int) {
	mailMu.Lock()
	defer mailMu.Unlock()
	lastRequest++
	t.requests[lastRequest] = r
	return lastRequest
}

func (t *term) reply(number int, l letter) {
	mailMu.Lock()
	request := t.requests[number]
	delete(t.requests, number)
	mailMu.Unlock()
	switch {
	case request == nil:
	case l.kind == letterThrown:
		request.Reply(nil, &jobs.MethodError{Name: l.text, Message: string(l.data)})
	default:
		request.Reply(l.data, nil)
	}
}

// listen serves subscribe and onLeader.
func (c *call) listen(ctx context.Context, r *jobs.Runner, name string, toMessages bool) error {
	l := jobs.Listener{OnLeader: c.sendLeader}
	if toMessages {
		l = jobs.Listener{OnMessage: func(message []byte) { send(letter{kind: letterMessage, id: c.id, data: message}) }}
	}
	stop, err := r.StartSubscribe(name, l)
	if err == nil {
		<-ctx.Done()
		stop()
	}
	return err
}

func (c *call) sendLeader(who *jobs.Leader) {
	l := letter{kind: letterLeader, id: c.id}
	if who != nil {
		if l.text = who.Tab; who.Local {
			l.number = 1
		}
	}
	send(l)
}
