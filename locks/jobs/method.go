package jobs

import (
	"context"
	"errors"
	"slices"
)

// A Method answers a call. Its context ends with the term.
type Method func(ctx context.Context, args []byte) ([]byte, error)

// Methods are a service's, by name.
type Methods map[string]Method

// Handle answers calls with methods, each call on a goroutine of its own.
func (t *Term) Handle(methods Methods) {
	var last chan struct{} // closed as the newest call begins
	t.Accept(func(call *IncomingCall) {
		method := methods[call.Method]
		if method == nil {
			call.Reply(nil, &MethodError{"NotSupportedError", `the service has no method "` + call.Method + `"`})
			return
		}
		before, begun := last, make(chan struct{})
		last = begun
		go func() {
			if before != nil { // keeps the calls in order, which Go's scheduler would not
				<-before
			}
			var value []byte
			err := catchPanic(func() (err error) {
				args := slices.Clone(call.Args)
				close(begun)
				value, err = method(t.ctx, args)
				return err
			})
			if err == nil || t.ctx.Err() == nil { // otherwise the caller gets ErrLeaderLost
				call.Reply(value, err)
			}
		}()
	})
}

// An IncomingCall is a call as the leader receives it. Args must not be changed.
type IncomingCall struct {
	Method string
	Args   []byte

	term           *Term
	caller, number uint64
}

// Reply answers the call, unless the term is over. The value must not be changed
// afterwards. An error that is no *MethodError gets the name "Error".
func (c *IncomingCall) Reply(value []byte, err error) {
	if tooBig := checkSize(value); tooBig != nil && err == nil {
		err = &MethodError{"LimitError", tooBig.Error()}
	}
	f := frame{kind: frameResult, to: c.caller, number: c.number, data: value}
	if named, ok := errors.AsType[*MethodError](err); ok {
		f.kind, f.text, f.data = frameError, named.Name, []byte(named.Message)
	} else if err != nil {
		f.kind, f.text, f.data = frameError, "Error", []byte(err.Error())
	}
	c.term.s.mu.Lock()
	defer c.term.s.mu.Unlock()
	c.term.send(f)
}
