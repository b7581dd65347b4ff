package jobs

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"time"

	"github.com/tabonce/tabonce/locks"
)

// A valueCall is one call of Once or Refresh. It gets the stored value if that
// suffices, and otherwise runs the job.
type valueCall struct {
	request
	entry         entry
	job           Job
	suffices      func(*snapshot) bool
	reason        Reason // for skipping when it does
	valid         func([]byte) bool
	reread        bool // whether suffices may change its mind during the wait
	ifAvailable   bool
	retention     time.Duration
	takeoverAfter time.Duration

	seen   snapshot
	result Result
}

func (c *valueCall) get(ctx context.Context) (Result, error) {
	if done, err := c.read(ctx); done || err != nil {
		return c.result, err
	}
	ctx, stop := c.guard(ctx, c.entry.fence)
	defer stop()
	if c.ifAvailable {
		return c.runOrStale(ctx)
	}
	deadline := time.Now().Add(c.opts.WaitTimeout)
	for steal := false; ; {
		before := c.seen.record
		err := c.take(ctx, locks.Options{Steal: steal}, c.runLocked, c.monitors(before)...)
		if c.granted {
			return c.result, err
		}
		if poll, ok := errors.AsType[*pollFinishedError](err); ok {
			if done, err := c.usePoll(ctx, before, poll); done || err != nil {
				return c.result, err
			}
		} else if !errors.Is(err, errTakeover) && !stealFailed(steal, err) {
			return Result{}, err
		}
		steal = errors.Is(err, errTakeover)
		if c.opts.WaitTimeout > 0 {
			c.opts.WaitTimeout = max(time.Until(deadline), 1)
		}
	}
}

func (c *valueCall) monitors(seen record) []monitor {
	return append(c.entry.takeover(c.takeoverAfter), monitor{askLeaderAfter, func(ctx context.Context) error {
		return c.askLeader(ctx, c.entry, seen)
	}})
}

func (c *valueCall) runOrStale(ctx context.Context) (Result, error) {
	err := c.take(ctx, locks.Options{IfAvailable: true}, c.runLocked)
	if !c.busy() {
		return c.result, err
	}
	if c.seen.polled != 0 { // the holder may be a poll's leader, resting
		c.emit(Event{Type: hintWaiting, Key: c.key})
	}
	c.result = c.seen.result()
	c.result.Stale = true
	return c.result, nil
}

// read reads the entry, and reports whether that makes the job needless.
func (c *valueCall) read(ctx context.Context) (done bool, err error) {
	if c.seen, err = c.entry.read(ctx); err != nil {
		return false, err
	}
	if c.seen.value != nil && c.valid != nil && !c.valid(c.seen.value) {
		c.seen.value = nil
	}
	if done = c.seen.value != nil && c.suffices(&c.seen); done {
		c.useStored()
	}
	return done, nil
}

func (c *valueCall) useStored() {
	c.result = c.seen.result()
	c.skip(c.key, c.reason)
}

// usePoll takes the value of a poll that finished while the call waited. One that
// began after the call is as new as the call's own job would be, whatever MaxAge is.
func (c *valueCall) usePoll(ctx context.Context, before record, poll *pollFinishedError) (done bool, err error) {
	if done, err := c.read(ctx); done || err != nil {
		return done, err
	}
	switch {
	case c.seen.value != nil && c.seen.stamp != before.stamp && c.seen.stamp != before.claim:
		c.useStored()
		return true, nil
	case poll.reason != "":
		return false, fmt.Errorf("%w: %s", ErrPollFailed, poll.reason)
	case c.seen.polled != 0 && c.seen.polled != before.polled && (c.seen.value == nil || c.seen.stamp == before.stamp):
		return false, ErrPollFailed // it failed unheard, or Valid refuses its value
	}
	return false, nil // the poll was under way already, or has been forgotten
}

// runLocked runs inside the lock. The claim checks there that what was read
// outside still holds, which spares reading the value twice.
func (c *valueCall) runLocked(ctx context.Context, _ locks.Lock) error {
	claimed, err := record{}, errOutdated
	if !c.reread {
		claimed, err = c.entry.claim(ctx, c.seen.record, true, c.retention)
	}
	for errors.Is(err, errOutdated) {
		if done, err := c.read(ctx); done || err != nil {
			return err
		}
		claimed, err = c.entry.claim(ctx, c.seen.record, true, c.retention)
	}
	if err != nil {
		return err
	}
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}

	c.result.Ran = true
	defer c.sweepSoon(c.retention)
	c.result.Value, err = c.runJob(ctx, Attempt{claimed.attempt, c.idempotencyKey(claimed), c.seen.value}, c.job)
	if err == nil {
		err = c.save(ctx, claimed)
	}
	c.report(ctx, claimed.attempt, err)
	return err
}

func (c *valueCall) idempotencyKey(claimed record) string {
	if c.entry.marker {
		return IdempotencyKey(c.key)
	}
	return IdempotencyKey(c.key + ":" + strconv.FormatUint(claimed.revision(), 36))
}

func (c *valueCall) save(ctx context.Context, claimed record) error {
	rec, err := c.entry.commit(ctx, claimed, outcome{value: c.result.Value, retention: c.retention})
	switch {
	case err == nil:
		c.finished, c.result.At = true, timeOf(rec.stored)
	case c.entry.marker && errors.Is(err, ErrStorageFull):
		// A marker without the value may fit, and keeps the work from being repeated.
		_, _ = c.entry.commit(ctx, claimed, outcome{value: []byte{}, retention: c.retention})
	}
	return err
}
