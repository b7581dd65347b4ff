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

// A sender is a page or frame that sends packets.
type sender struct {
	runner *jobs.Runner
	err    error
}

var (
	senders table[sender]
	// inFlight has the function that cancels each call to a service.
	inFlight table[func(error)]
)

// connect is called before a sender's first packet.
func connect(id int, _ []safejs.Value) {
	m, err := manager(false)
	s := sender{err: err}
	if err == nil {
		s.runner = runner(m)
	}
	senders.set(id, s)
}

// post takes the name of a service or outbox, and the size of a batch of packets for it.
func post(id int, args []safejs.Value) {
	s, name := senders.get(id), jsx.GoString(args[0])
	for batch := takeFields(args[1]); len(batch) > 0; {
		switch p := batch.packet(); {
		case s.err != nil:
			answer(p.id, nil, s.err)
		case p.kind == packetCall:
			s.call(name, p)
		case p.kind == packetEnqueue:
			ctx := jobs.WithStart(context.Background(), time.UnixMilli(int64(p.number)))
			s.runner.StartEnqueue(ctx, name, p.data, func(err error) { answer(p.id, nil, err) })
		default:
			if op := operations.get(p.id); op != nil && op.term != nil {
				op.term.receive(p)
			}
		}
	}
}

func (s sender) call(name string, p packet) {
	id := p.id
	var cancel func(error)
	// The call may end before StartCall returns, so it is listed first.
	inFlight.set(id, func(cause error) { cancel(cause) })
	cancel = s.runner.StartCall(name, p.text, p.data, jobs.CallOptions{Retry: p.number != 0}, func(value []byte, err error) {
		inFlight.remove(id)
		answer(id, value, err)
	})
}

func answer(id int, value []byte, err error) {
	p := packet{kind: packetResult, id: id, data: value}
	if thrown, ok := errors.AsType[*jobs.MethodError](err); ok {
		p.kind, p.text, p.data = packetThrown, thrown.Name, []byte(thrown.Message)
	} else if err != nil {
		p.kind, p.text, p.data = packetFailed, errorName(err), []byte(err.Error())
	}
	send(p)
}
