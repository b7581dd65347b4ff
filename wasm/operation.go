//go:build js

package main

import (
	"context"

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
	runCtx  context.Context // of the latest run of the user's function
	term    *term           // while it leads a service
}

// A runResult is how a run of the user's function ended.
type runResult struct {
	value   []byte
	err     error
	aborted bool // it threw its signal's reason
}

// start begins an operation. Its arguments are the key, and the size of the invocation.
func start(id int, args []safejs.Value) {
	in := readInvocation(jsx.GoString(args[0]), takeFields(args[1]))
	ctx := context.Background()
	if parent := operations.get(in.parent); parent != nil {
		ctx = context.WithoutCancel(parent.runCtx) // so that package locks can detect a deadlock
	}
	ctx, cancel := context.WithCancelCause(jobs.WithStart(ctx, in.began))
	op := &operation{id: id, cancel: cancel, results: make(chan runResult, 1)}
	operations.set(id, op)
	go func() {
		defer cancel(nil)
		defer operations.remove(id)
		m, err := manager(in.acrossDevices)
		if err == nil {
			err = op.run(ctx, m, in)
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

// finishRun reports how the user's function has ended. Its fields are that, and its value
// or the text of what it threw.
func finishRun(id int, args []safejs.Value) {
	var result runResult
	f := takeFields(args[0])
	switch end, data := f.int(), f.bytes(); end {
	case runReturned:
		result.value = data
	case runThrew:
		result.err = thrownError(data)
	case runAborted:
		result.aborted = true
	case runNotJSON:
		result.err = errItemNotJSON
	}
	if op := operations.get(id); op != nil { // the operation may have ended while the user's valid function ran
		op.results <- result
	}
}

// runFunction runs the user's function, whose input is the previous value or an item. When
// ctx ends it aborts the function's signal, and still waits, since JavaScript cannot be
// interrupted.
func (op *operation) runFunction(ctx context.Context, number uint64, idempotencyKey string, input []byte) ([]byte, error) {
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	op.runCtx = ctx
	notifyBytes(op.id, jobRun, input, number, idempotencyKey)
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
