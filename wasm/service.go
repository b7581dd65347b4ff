//go:build js

package main

import (
	"context"
	"sync/atomic"

	"github.com/tabonce/tabonce/locks/jobs"
)

// A term is a jobs.Term, and the calls that the runtime has yet to answer.
type term struct {
	*jobs.Term
	calls table[*jobs.IncomingCall]
}

// lastCall is shared by all terms, so that a late answer from one never matches a call in
// the next.
var lastCall atomic.Int64

func (op *operation) serve(ctx context.Context, t *jobs.Term) error {
	op.term = &term{Term: t}
	_, err := op.runFunction(ctx, 0, "", nil)
	op.term = nil
	return err
}

func (t *term) receive(p packet) {
	number := int(p.number)
	switch p.kind {
	case packetAccept:
		t.Accept(func(r *jobs.IncomingCall) { send(packet{packetCall, number, float64(t.addCall(r)), r.Method, r.Args}) })
	case packetMessage:
		if err := t.Publish(p.data); err != nil {
			notify(number, jobFailed, failure(err))
		}
	default:
		t.reply(number, p)
	}
}

func (t *term) addCall(call *jobs.IncomingCall) (number int) {
	number = int(lastCall.Add(1))
	t.calls.set(number, call)
	return number
}

func (t *term) reply(number int, p packet) {
	call := t.calls.remove(number)
	switch {
	case call == nil:
	case p.kind == packetThrown:
		call.Reply(nil, &jobs.MethodError{Name: p.text, Message: string(p.data)})
	default:
		call.Reply(p.data, nil)
	}
}

// listen implements subscribe and onLeader.
func (op *operation) listen(ctx context.Context, r *jobs.Runner, name string, toMessages bool) error {
	l := jobs.Listener{OnLeader: op.sendLeader}
	if toMessages {
		l = jobs.Listener{OnMessage: func(message []byte) { send(packet{kind: packetMessage, id: op.id, data: message}) }}
	}
	stop, err := r.StartSubscribe(name, l)
	if err == nil {
		<-ctx.Done()
		stop()
	}
	return err
}

func (op *operation) sendLeader(who *jobs.Leader) {
	p := packet{kind: packetLeader, id: op.id}
	if who != nil {
		if p.text = who.Tab; who.Local {
			p.number = 1
		}
	}
	send(p)
}
