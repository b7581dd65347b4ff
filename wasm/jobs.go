//go:build js

package main

import (
	"bytes"
	"context"
	"errors"
	"math"
	"time"

	"github.com/hack-pad/safejs"

	"github.com/tabonce/tabonce/internal/browser/jsx"
	"github.com/tabonce/tabonce/locks"
	"github.com/tabonce/tabonce/locks/jobs"
)

// These match JobNews in web/src/runtime/bridge.ts.
const (
	newsValue = iota
	newsRun
	newsStop
	newsEvent
	newsDone
	newsFailed
	newsAsk
)

// calls holds the helpers and feeds that have yet to return.
var calls = map[int]*call{}

// A call is one use of a helper or feed.
type call struct {
	id      int
	cancel  context.CancelCauseFunc
	settled chan settlement
	running context.Context // of the user's function's latest run
	offered []byte          // the stored value that the runtime has, if any
	term    *term           // while it serves
}

// A settlement is how a run of the user's function ended.
type settlement struct {
	value  []byte
	err    error
	obeyed bool // it threw its signal's reason
}

// start takes acrossDevices, the helper, its key, options that are checked, and
// the number of the call whose job made this one, or zero.
func start(id int, args []safejs.Value) {
	ctx := context.Background()
	if parent := calls[jsx.Must(args[4].Int())]; parent != nil {
		ctx = context.WithoutCancel(parent.running) // so that package locks can detect a deadlock
	}
	began := time.Now()
	if ms := jsx.Get(args[3], "began"); !ms.IsUndefined() {
		began = time.UnixMilli(int64(jsx.Must(ms.Float())))
	}
	ctx, cancel := context.WithCancelCause(jobs.WithStart(ctx, began))
	c := &call{id: id, cancel: cancel, settled: make(chan settlement, 1)}
	calls[id] = c
	go func() {
		defer cancel(nil)
		defer delete(calls, id)
		m, err := manager(args[0])
		if err == nil {
			err = c.run(ctx, runner(m), jsx.GoString(args[1]), jsx.GoString(args[2]), args[3])
		}
		if err != nil {
			tell(id, newsFailed, failure(err))
		}
	}()
}

func cancel(id int, _ []safejs.Value) {
	if c := calls[id]; c != nil {
		c.cancel(errSignal)
	} else {
		cancelInFlight(id)
	}
}

// settle takes the text of what the function threw (null for its signal's
// reason, undefined for nothing), and the bytes of what it returned.
func settle(id int, args []safejs.Value) {
	var s settlement
	switch thrown := args[0]; {
	case thrown.IsNull():
		s.obeyed = true
	case thrown.IsUndefined():
		s.value, _ = jsx.GoBytes(args[1])
	default:
		s.err = thrownError(jsx.GoString(thrown))
	}
	if c := calls[id]; c != nil { // a call may end without waiting for valid
		c.settled <- s
	}
}

func (c *call) run(ctx context.Context, r *jobs.Runner, helper, key string, options safejs.Value) (err error) {
	limits := jobs.Options{WaitTimeout: duration(options, "waitTimeout"), RunTimeout: duration(options, "runTimeout")}
	takeoverAfter, retention := duration(options, "takeoverAfter"), duration(options, "retention")
	var result jobs.Result
	switch helper {
	case "backend":
		c.offer([]byte(`"` + r.Locks().Kind() + `"`))
	case "ifFree":
		result.Ran, err = r.IfFree(ctx, key, limits, c.task)
	case "lead":
		err = r.Lead(ctx, key, limits, c.task)
	case "once":
		result, err = r.Once(ctx, key, jobs.OnceOptions{Options: limits, Retention: retention, TakeoverAfter: takeoverAfter}, c.job)
	case "refresh":
		result, err = r.Refresh(ctx, key, jobs.RefreshOptions{
			Options: limits, MaxAge: duration(options, "maxAge"), IfAvailable: jsx.Truthy(jsx.Get(options, "ifAvailable")),
			Retention: retention, TakeoverAfter: takeoverAfter, Valid: c.offer, Fresh: c.fresh(ctx, options),
		}, c.job)
	case "poll":
		err = r.Poll(ctx, key, jobs.PollOptions{
			Options: limits, Every: duration(options, "every"), Retention: retention, TakeoverAfter: takeoverAfter, Valid: c.offer,
		}, c.job)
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
		err = r.Serve(ctx, key, limits, c.serve)
	case "subscribe", "onLeader":
		err = c.listen(ctx, r, key, helper == "subscribe")
	case "drain":
		err = r.Drain(ctx, key, limits, c.handle)
	case "watch":
		err = r.Watch(ctx, key, c.show)
	case "onEvent":
		defer r.OnEvent(c.relay)()
		<-ctx.Done()
	default:
		err = errors.New("there is no helper " + helper)
	}
	if err != nil {
		return err
	}
	return c.finish(result)
}

func (c *call) finish(result jobs.Result) error {
	at := safejs.Undefined()
	if !result.At.IsZero() {
		if !c.offer(result.Value) {
			return errNotJSON
		}
		at = jsx.Must(safejs.ValueOf(result.At.UnixMilli()))
	}
	tell(c.id, newsDone, result.Ran, at, result.Stale)
	return nil
}

// offer has the runtime parse and keep a stored value, and reports whether it is
// JSON. Checking a value and returning it thus take one copy between them.
func (c *call) offer(value []byte) bool {
	if c.offered != nil && bytes.Equal(c.offered, value) {
		return true
	}
	if !jsx.Truthy(jsx.Must(tellFunc.Invoke(c.id, newsValue, jsx.Bytes(value)))) {
		return false
	}
	c.offered = value
	return true
}

// fresh returns the function that asks the option valid about the value just offered, if any is needed.
func (c *call) fresh(ctx context.Context, options safejs.Value) func([]byte, time.Time) bool {
	alwaysRuns := !jsx.Get(options, "maxAge").IsUndefined() && duration(options, "maxAge") == 0
	if alwaysRuns || !jsx.Truthy(jsx.Get(options, "valid")) {
		return nil
	}
	return func(_ []byte, at time.Time) bool {
		tell(c.id, newsAsk, at.UnixMilli())
		select {
		case s := <-c.settled:
			if s.err != nil {
				c.cancel(s.err)
			}
			return s.value != nil
		case <-ctx.Done():
			return false
		}
	}
}

func (c *call) handle(ctx context.Context, item []byte, a jobs.Attempt) error {
	if c.offered = nil; !c.offer(item) { // anew, since an earlier attempt may have changed its copy
		return errNotJSON
	}
	_, err := c.perform(ctx, a.Number, a.IdempotencyKey, false)
	return err
}

func (c *call) task(ctx context.Context, lock locks.Lock) error {
	_, err := c.perform(ctx, lock.Token, "", false)
	return err
}

func (c *call) job(ctx context.Context, a jobs.Attempt) ([]byte, error) {
	hasPrevious := a.Previous != nil && c.offer(a.Previous)
	value, err := c.perform(ctx, a.Number, a.IdempotencyKey, hasPrevious)
	// The function may have changed its Previous, but the runtime keeps what it returned.
	c.offered = value
	return value, err
}

// perform runs the user's function and outwaits it, for it can only be asked to stop.
func (c *call) perform(ctx context.Context, number uint64, idempotencyKey string, hasPrevious bool) ([]byte, error) {
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	c.running = ctx
	tell(c.id, newsRun, number, idempotencyKey, hasPrevious)
	var s settlement
	select {
	case s = <-c.settled:
	case <-ctx.Done():
		tell(c.id, newsStop, failure(context.Cause(ctx)))
		s = <-c.settled
	}
	if s.obeyed {
		<-ctx.Done()
		return nil, context.Cause(ctx)
	}
	return s.value, s.err
}

func (c *call) show(value []byte, at time.Time) {
	if value == nil {
		tell(c.id, newsValue)
		return
	}
	tell(c.id, newsValue, jsx.Bytes(value), at.UnixMilli())
}

func (c *call) relay(e jobs.Event) {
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
	tell(c.id, newsEvent, event)
}

// duration reads milliseconds, of which a century is as good as Infinity.
func duration(options safejs.Value, name string) time.Duration {
	const century = 100 * 365 * 24 * time.Hour
	ms := jsx.Get(options, name)
	if ms.IsUndefined() {
		return 0
	}
	return time.Duration(math.Ceil(min(jsx.Must(ms.Float())*float64(time.Millisecond), float64(century))))
}
