package jobs

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"time"

	"github.com/tabonce/tabonce/locks"
)

// A valueJob is one use of Once or Refresh. It returns the stored value if that is usable,
// and otherwise runs the job.
type valueJob struct {
	request
	ref           recordRef
	job           Job
	usable        func(*storedState) bool
	reason        Reason // of the Skipped event, if the stored value is usable
	valid         func([]byte) bool
	reread        bool // usable may answer differently after the wait, so ask it again
	ifAvailable   bool
	retention     time.Duration
	takeoverAfter time.Duration

	seen   storedState
	result Result
}

func (j *valueJob) get(ctx context.Context) (Result, error) {
	j.ref.removals.awaitOwnRemovals(ctx)
	if done, err := j.read(ctx); done || err != nil {
		return j.result, err
	}
	ctx, stop := j.cancelOnRemoval(ctx, j.ref.removals)
	defer stop()
	if j.ifAvailable {
		return j.runOrStale(ctx)
	}
	deadline := time.Now().Add(j.opts.WaitTimeout)
	for steal := false; ; {
		before := j.seen.record
		err := j.withLock(ctx, locks.Options{Steal: steal}, j.runLocked, j.monitors(before)...)
		if j.granted {
			return j.result, err
		}
		if poll, ok := errors.AsType[*pollFinishedError](err); ok {
			if done, err := j.usePoll(ctx, before, poll); done || err != nil {
				return j.result, err
			}
		} else if !errors.Is(err, errTakeover) && !stealFailed(steal, err) {
			return Result{}, err
		}
		steal = errors.Is(err, errTakeover)
		if j.opts.WaitTimeout > 0 {
			j.opts.WaitTimeout = max(time.Until(deadline), 1)
		}
	}
}

func (j *valueJob) monitors(seen record) []monitor {
	return append(j.ref.takeover(j.takeoverAfter), monitor{askLeaderAfter, func(ctx context.Context) error {
		return j.askLeader(ctx, j.ref, seen)
	}})
}

func (j *valueJob) runOrStale(ctx context.Context) (Result, error) {
	err := j.withLock(ctx, locks.Options{IfAvailable: true}, j.runLocked)
	if !j.busy() {
		return j.result, err
	}
	if j.seen.polled != 0 { // the holder may be a Poll that waits for its next run
		j.emit(Event{Type: hintWaiting, Key: j.key})
	}
	j.result = j.seen.result()
	j.result.Stale = true
	return j.result, nil
}

// read reads the stored value, and reports whether it is usable.
func (j *valueJob) read(ctx context.Context) (done bool, err error) {
	if j.seen, err = j.ref.read(ctx); err != nil {
		return false, err
	}
	if j.seen.value != nil && j.valid != nil && !j.valid(j.seen.value) {
		j.seen.value = nil
	}
	if done = j.seen.value != nil && j.usable(&j.seen); done {
		j.useStored()
	}
	return done, nil
}

func (j *valueJob) useStored() {
	j.result = j.seen.result()
	j.emitSkipped(j.key, j.reason)
}

// usePoll returns the value of a poll that finished during the wait. If that poll began
// after this operation did, its value is as new as the job's own would be, so MaxAge does
// not apply.
func (j *valueJob) usePoll(ctx context.Context, before record, poll *pollFinishedError) (done bool, err error) {
	if done, err := j.read(ctx); done || err != nil {
		return done, err
	}
	switch {
	case j.seen.value != nil && j.seen.storedBy != before.storedBy && j.seen.storedBy != before.claim:
		j.useStored()
		return true, nil
	case poll.reason != "":
		return false, fmt.Errorf("%w: %s", ErrPollFailed, poll.reason)
	case j.seen.polled != 0 && j.seen.polled != before.polled && (j.seen.value == nil || j.seen.storedBy == before.storedBy):
		return false, ErrPollFailed // it failed and its hint was lost, or Valid refuses its value
	}
	return false, nil // the poll was under way already, or has been forgotten
}

// runLocked runs inside the lock. The claim checks that the record has not changed since
// it was read outside the lock, so the value need not be read twice.
func (j *valueJob) runLocked(ctx context.Context, _ locks.Lock) error {
	claimed, err := record{}, errOutdated
	if !j.reread {
		claimed, err = j.ref.claim(ctx, j.seen.record, true, j.retention)
	}
	for errors.Is(err, errOutdated) {
		if done, err := j.read(ctx); done || err != nil {
			return err
		}
		claimed, err = j.ref.claim(ctx, j.seen.record, true, j.retention)
	}
	if err != nil {
		return err
	}
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}

	j.result.Ran = true
	defer j.sweepSoon(j.retention)
	j.result.Value, err = j.runJob(ctx, Attempt{claimed.attempt, j.idempotencyKey(claimed), j.seen.value}, j.job)
	if err == nil {
		err = j.save(ctx, claimed)
	}
	j.report(ctx, claimed.attempt, err)
	return err
}

func (j *valueJob) idempotencyKey(claimed record) string {
	if j.ref.marker {
		return IdempotencyKey(j.key)
	}
	return IdempotencyKey(j.key + ":" + strconv.FormatUint(claimed.revision(), 36))
}

func (j *valueJob) save(ctx context.Context, claimed record) error {
	rec, err := j.ref.commit(ctx, claimed, outcome{value: j.result.Value, retention: j.retention})
	switch {
	case err == nil:
		j.finished, j.result.At = true, timeOf(rec.stored)
	case j.ref.marker && errors.Is(err, ErrStorageFull):
		// A marker without the value may fit, and keeps the work from being repeated.
		_, _ = j.ref.commit(ctx, claimed, outcome{value: []byte{}, retention: j.retention})
	}
	return err
}
