//go:build js

package main

import (
	"context"
	"errors"
	"math"
	"time"

	"github.com/hack-pad/safejs"

	"github.com/tabonce/tabonce/internal/browser/jsx"
	"github.com/tabonce/tabonce/locks"
	"github.com/tabonce/tabonce/locks/jobs"
)

func (op *operation) run(ctx context.Context, m *locks.Manager, helper, key string, options safejs.Value) (err error) {
	r := runner(m)
	limits := jobs.Options{WaitTimeout: duration(options, "waitTimeout"), RunTimeout: duration(options, "runTimeout")}
	takeoverAfter, retention := duration(options, "takeoverAfter"), duration(options, "retention")
	var result jobs.Result
	switch helper {
	case "backend":
		result.Value = []byte(`"` + m.Kind() + `"`)
	case "ifFree":
		result.Ran, err = r.IfFree(ctx, key, limits, op.task)
	case "lead":
		err = r.Lead(ctx, key, limits, op.task)
	case "once":
		result, err = r.Once(ctx, key, jobs.OnceOptions{Options: limits, Retention: retention, TakeoverAfter: takeoverAfter}, op.job)
	case "refresh":
		result, err = r.Refresh(ctx, key, jobs.RefreshOptions{
			Options: limits, MaxAge: duration(options, "maxAge"), IfAvailable: jsx.Truthy(jsx.Get(options, "ifAvailable")),
			Retention: retention, TakeoverAfter: takeoverAfter, Fresh: op.fresh(ctx, options),
		}, op.job)
	case "poll":
		err = r.Poll(ctx, key, jobs.PollOptions{
			Options: limits, Every: duration(options, "every"), Retention: retention, TakeoverAfter: takeoverAfter,
		}, op.job)
	case "forget":
		err = r.Forget(ctx, key)
	case "clear":
		err = r.Clear(ctx, key)
	case "get":
		result, err = r.Get(ctx, key)
	case "set":
		value, _ := jsx.GoBytes(jsx.Get(options, "value"))
		err = r.Set(ctx, key, value)
	case "expire":
		err = r.Expire(ctx, key)
	case "serve":
		err = r.Serve(ctx, key, limits, op.serve)
	case "subscribe", "onLeader":
		err = op.listen(ctx, r, key, helper == "subscribe")
	case "drain":
		err = r.Drain(ctx, key, limits, op.handle)
	case "watch":
		err = r.Watch(ctx, key, op.sendValue)
	case "onEvent":
		defer r.OnEvent(op.sendEvent)()
		<-ctx.Done()
	default:
		err = errors.New("there is no helper " + helper)
	}
	if err != nil {
		return err
	}
	at := safejs.Undefined()
	if !result.At.IsZero() {
		at = jsx.Must(safejs.ValueOf(result.At.UnixMilli()))
	}
	if result.Ran {
		result.Value = nil // the runtime still has what the job returned
	}
	notify(op.id, jobDone, result.Ran, at, result.Stale, optionalBytes(result.Value))
	return nil
}

// fresh returns a function that calls the option valid, or nil if there is no need to.
func (op *operation) fresh(ctx context.Context, options safejs.Value) func([]byte, time.Time) bool {
	alwaysRuns := !jsx.Get(options, "maxAge").IsUndefined() && duration(options, "maxAge") == 0
	if alwaysRuns || !jsx.Truthy(jsx.Get(options, "valid")) {
		return nil
	}
	return func(value []byte, at time.Time) bool {
		notify(op.id, jobValidate, jsx.Bytes(value), at.UnixMilli())
		select {
		case result := <-op.results:
			if result.err != nil {
				op.cancel(result.err)
			}
			return result.value != nil
		case <-ctx.Done():
			return false
		}
	}
}

func (op *operation) handle(ctx context.Context, item []byte, a jobs.Attempt) error {
	_, err := op.runFunction(ctx, a.Number, a.IdempotencyKey, item)
	return err
}

func (op *operation) task(ctx context.Context, lock locks.Lock) error {
	_, err := op.runFunction(ctx, lock.Token, "", nil)
	return err
}

func (op *operation) job(ctx context.Context, a jobs.Attempt) ([]byte, error) {
	return op.runFunction(ctx, a.Number, a.IdempotencyKey, a.Previous)
}

func (op *operation) sendValue(value []byte, at time.Time) {
	if value == nil {
		notify(op.id, jobValue)
		return
	}
	notify(op.id, jobValue, jsx.Bytes(value), at.UnixMilli())
}

func (op *operation) sendEvent(e jobs.Event) {
	event := map[string]any{"type": string(e.Type), "key": jsx.String(e.Key), "tab": e.Tab, "local": e.Local, "at": e.At.UnixMilli()}
	if e.Attempt != 0 {
		event["attempt"] = e.Attempt
	}
	if e.Reason != "" {
		event["reason"] = string(e.Reason)
	}
	if e.Error != "" {
		event["error"] = e.Error
	}
	notify(op.id, jobEvent, event)
}

// duration reads an option in milliseconds. It caps it at a century, so that Infinity does
// not overflow.
func duration(options safejs.Value, name string) time.Duration {
	const century = 100 * 365 * 24 * time.Hour
	ms := jsx.Get(options, name)
	if ms.IsUndefined() {
		return 0
	}
	return time.Duration(math.Ceil(min(jsx.Must(ms.Float())*float64(time.Millisecond), float64(century))))
}
