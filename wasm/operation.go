//go:build js

package main

import (
	"context"
	"time"

	"github.com/hack-pad/safejs"

	"github.com/tabonce/tabonce/internal/browser/jsx"
	"github.com/tabonce/tabonce/locks/jobs"
)

// These match JobUpdate in web/src/runtime/bridge.ts.
const (
	jobValue = iota
	jobRun
	jobStop
	jobEvent
	jobDone
	jobFailed
	jobValidate
)

// operations holds those that have yet to return.
var operations table[*operation]

// An operation is one use of a helper, or one subscription.
type operation struct {
	id      int
	cancel  context.CancelCauseFunc
	results chan runResult
	running context.Context // of the latest run of the user's function
	term    *term           // while it leads a service
}

// A runResult is how a run of the user's function ended.
type runResult struct {
	value   []byte
	err     error
	aborted bool // it threw its signal's reason
}

// start begins an operation. Its arguments are acrossDevices, the helper, its key, its
// checked options, and the id of the operation whose job started this one, or zero.
func start(id int, args []safejs.Value) {
	ctx := context.Background()
	if parent := operations.get(jsx.Must(args[4].Int())); parent != nil {
		ctx = context.WithoutCancel(parent.running) // so that package locks can detect a deadlock
	}
	began := time.Now()
	if ms := jsx.Get(args[3], "began"); !ms.IsUndefined() {
		began = time.UnixMilli(int64(jsx.Must(ms.Float())))
	}
	ctx, cancel := context.WithCancelCause(jobs.WithStart(ctx, began))
	op := &operation{id: id, cancel: cancel, results: make(chan runResult, 1)}
	operations.set(id, op)
	go func() {
		defer cancel(nil)
		defer operations.remove(id)
		m, err := manager(args[0])
		if err == nil {
			err = op.run(ctx, m, jsx.GoString(args[1]), jsx.GoString(args[2]), args[3])
		}
		if err != nil {
			notify(id, jobFailed, failure(err))
		}
	}()
}

func cancel(id int, _ []safejs.Value) {
	if op := operations.get(id); op != nil {
		op.cancel(errSignal)
	} else if cancelCall := inFlight.get(id); cancelCall != nil {
		cancelCall(errSignal)
	}
}

// These match RunEnd in web/src/runtime/bridge.ts.
const (
	runReturned = iota
	runThrew
	runAborted
	runNotJSON
)

// finishRun reports how the user's function has ended, with the bytes of its value or
// the text of what it threw.
func finishRun(id int, args []safejs.Value) {
	var result runResult
	switch jsx.Must(args[0].Int()) {
	case runReturned:
		result.value, _ = jsx.GoBytes(args[1])
	case runThrew:
		result.err = thrownError(jsx.GoString(args[1]))
	case runAborted:
		result.aborted = true
	case runNotJSON:
		result.err = errItemNotJSON
	}
	if op := operations.get(id); op != nil { // an operation may end without waiting for the option valid
		op.results <- result
	}
}

func optionalBytes(b []byte) safejs.Value {
	if b == nil {
		return safejs.Undefined()
	}
	return jsx.Bytes(b)
}

// runFunction runs the user's function, whose input is the previous value or an item. When
// ctx ends it aborts the function's signal, and still waits, since JavaScript cannot be
// interrupted.
func (op *operation) runFunction(ctx context.Context, number uint64, idempotencyKey string, input []byte) ([]byte, error) {
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	op.running = ctx
	notify(op.id, jobRun, number, idempotencyKey, optionalBytes(input))
	var result runResult
	select {
	case result = <-op.results:
	case <-ctx.Done():
		notify(op.id, jobStop, failure(context.Cause(ctx)))
		result = <-op.results
	}
	if result.aborted {
		<-ctx.Done()
		return nil, context.Cause(ctx)
	}
	return result.value, result.err
}
