package jobs

import (
	"context"
	"time"
)

// A leader never releases its lock, so Once and Refresh would wait behind one for ever.
// While they wait, they send hintWaiting. Poll answers by polling at once. Lead has no
// value to give, so it tells them to give up.

const (
	// Most waits are over before askLeaderAfter, and so send no hint.
	askLeaderAfter = 50 * time.Millisecond
	askLeaderEvery = 2 * time.Second
)

var errHeldByLeader = invalid("a leader holds this key until it is stopped, and stores no value: give the job a key of its own")

// A pollFinishedError ends a wait for the lock, because the poll may have stored a new
// value.
type pollFinishedError struct {
	reason string // why the poll failed, if it did and the hint arrived
}

func (*pollFinishedError) Error() string { return "a poll has finished" }

// askLeader returns when the holder of the lock turns out to be a leader: with a
// *pollFinishedError once it has polled since seen was read, or with errHeldByLeader.
func (r *Runner) askLeader(ctx context.Context, ref recordRef, seen record) error {
	polled, stopPolled := r.broadcaster.listen(topic{hintPolled, ref.key})
	defer stopPolled()
	leading, stopLeading := r.broadcaster.listen(topic{hintLeading, ref.key})
	defer stopLeading()

	var pause backoff
	for r.page.until(ctx, PageSuspended, false) {
		switch rec, err := ref.peek(ctx); {
		case len(polled) > 0: // the leader answered during the read
		case err == nil && rec.polled != 0 && rec.polled != seen.polled: // without a bus, only the record shows it
			return &pollFinishedError{}
		default:
			r.emit(Event{Type: hintWaiting, Key: ref.key})
		}
		select {
		case poll := <-polled:
			return &pollFinishedError{poll.Error}
		case <-leading:
			return errHeldByLeader
		case <-time.After(pause.next(askLeaderEvery)):
		case <-ctx.Done():
		}
	}
	return nil
}

// refuseWaiters tells each Once and Refresh that waits for key to give up, until stop is
// called. It subscribes only after a delay, which keeps a short term cheap.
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
