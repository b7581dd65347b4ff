package jobs

import (
	"context"
	"time"
)

// A leader keeps its lock for good, so Once and Refresh cannot just queue behind
// one. While they wait they send hintWaiting. Poll answers by polling at once, and
// Lead, which has no value to give, by telling them to give up.

const (
	// askLeaderAfter spares a short wait the cost of asking.
	askLeaderAfter = 50 * time.Millisecond
	askLeaderEvery = 2 * time.Second
)

var errKeyIsLed = invalid("a leader holds this key until it is stopped, and stores no value: give the job a key of its own")

// A pollFinishedError ends a wait for the lock, since there may be a new value.
type pollFinishedError struct {
	reason string // why the poll failed, if it did and the hint arrived
}

func (*pollFinishedError) Error() string { return "a poll has finished" }

// askLeader returns when the holder of the lock turns out to be a leader: with a
// *pollFinishedError once it has polled since seen was read, or with errKeyIsLed.
func (r *Runner) askLeader(ctx context.Context, e entry, seen record) error {
	polled, stopPolled := r.broadcaster.listen(topic{hintPolled, e.key})
	defer stopPolled()
	leading, stopLeading := r.broadcaster.listen(topic{hintLeading, e.key})
	defer stopLeading()

	var pause backoff
	for r.page.until(ctx, PageSuspended, false) {
		switch rec, err := e.peek(ctx); {
		case len(polled) > 0: // an answer has come meanwhile
		case err == nil && rec.polled != 0 && rec.polled != seen.polled: // the only sign, without a bus
			return &pollFinishedError{}
		default:
			r.emit(Event{Type: hintWaiting, Key: e.key})
		}
		select {
		case poll := <-polled:
			return &pollFinishedError{poll.Error}
		case <-leading:
			return errKeyIsLed
		case <-time.After(pause.next(askLeaderEvery)):
		case <-ctx.Done():
		}
	}
	return nil
}

// refuseWaiters answers for Lead, until stop is called. A short term never listens.
func (r *Runner) refuseWaiters(key string) (stop func()) {
	stopped := make(chan struct{})
	timer := time.AfterFunc(askLeaderAfter, func() {
		waiting, unsubscribe := r.broadcaster.listen(topic{hintWaiting, key})
		defer unsubscribe()
		for {
			select {
			case <-waiting:
				r.emit(Event{Type: hintLeading, Key: key})
			case <-stopped:
				return
			}
		}
	})
	return func() {
		timer.Stop()
		close(stopped)
	}
}
