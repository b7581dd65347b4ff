//go:build js

package main

import (
	"context"
	"errors"
	"time"

	"github.com/hack-pad/safejs"

	"github.com/tabonce/tabonce/internal/browser/jsx"
	"github.com/tabonce/tabonce/locks"
	"github.com/tabonce/tabonce/locks/jobs"
)

func (op *operation) run(ctx context.Context, m *locks.Manager, in *invocation) (err error) {
	r, key, limits := runner(m), in.key, in.limits
	var result jobs.Result
	switch in.helper {
	case "backend":
		result.Value = []byte(`"` + m.Kind() + `"`)
	case "ifFree":
		result.Ran, err = r.IfFree(ctx, key, limits, op.task)
	case "lead":
		err = r.Lead(ctx, key, limits, op.task)
	case "once":
		result, err = r.Once(ctx, key, jobs.OnceOptions{Options: limits, Retention: in.retention, TakeoverAfter: in.takeoverAfter}, op.job)
	case "refresh":
		result, err = r.Refresh(ctx, key, jobs.RefreshOptions{
			Options: limits, MaxAge: in.maxAge, IfAvailable: in.ifAvailable,
			Retention: in.retention, TakeoverAfter: in.takeoverAfter, Fresh: op.fresh(ctx, in),
		}, op.job)
	case "poll":
		err = r.Poll(ctx, key, jobs.PollOptions{
			Options: limits, Every: in.every, Retention: in.retention, TakeoverAfter: in.takeoverAfter,
		}, op.job)
	case "forget":
		err = r.Forget(ctx, key)
	case "clear":
		err = r.Clear(ctx, key)
	case "get":
		result, err = r.Get(ctx, key)
	case "set":
		err = r.Set(ctx, key, in.value)
	case "expire":
		err = r.Expire(ctx, key)
	case "serve":
		err = r.Serve(ctx, key, limits, op.serve)
	case "subscribe", "onLeader":
		err = op.listen(ctx, r, key, in.helper == "subscribe")
	case "drain":
		err = r.Drain(ctx, key, limits, op.handle)
	case "watch":
		err = r.Watch(ctx, key, op.sendValue)
	case "onEvent":
		defer r.OnEvent(op.sendEvent)()
		<-ctx.Done()
	default:
		err = errors.New("there is no helper " + in.helper)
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
	notifyBytes(op.id, jobDone, result.Value, result.Ran, at, result.Stale)
	return nil
}

// fresh wraps the user's valid option as a RefreshOptions.Fresh. It returns nil if there is no
// such option, or if a maxAge of 0 makes the job run anyway.
func (op *operation) fresh(ctx context.Context, in *invocation) func([]byte, time.Time) bool {
	if alwaysRuns := in.hasMaxAge && in.maxAge == 0; alwaysRuns || !in.hasValid {
		return nil
	}
	return func(value []byte, at time.Time) bool {
		notifyBytes(op.id, jobValidate, value, at.UnixMilli())
		select {
		case result := <-op.results:
			if result.err != nil {
				op.cancel(result.err)
			}
			return len(result.value) > 0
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
	notifyBytes(op.id, jobValue, value, at.UnixMilli())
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
