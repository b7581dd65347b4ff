package jobs

import (
	"errors"
	"fmt"
	"runtime/debug"

	"github.com/tabonce/tabonce/locks"
)

// Match these, and those of package locks, with errors.Is.
var (
	// ErrWaitTimeout means that the lock was not granted within WaitTimeout.
	ErrWaitTimeout = errors.New("timed out waiting for the job's lock")
	// ErrRunTimeout means that the job ran for longer than RunTimeout.
	ErrRunTimeout = errors.New("the job timed out")
	// ErrPollFailed means that Once or Refresh waited for a value from the key's
	// Poll, which gave none.
	ErrPollFailed = errors.New("the leader's poll gave no value")
	// ErrLeaderLost means that a call's leader went before it had answered. The
	// method may or may not have run.
	ErrLeaderLost = errors.New("the leader went before it had answered")
	// ErrUndeliverable is for an ItemHandler to return, wrapped or not, if no retry
	// can help. Drain then moves the item to the outbox name + "/undeliverable". In that
	// outbox it is an ordinary error.
	ErrUndeliverable = errors.New("the item is undeliverable")
	// ErrSuspended is why a leader's context ends when its page is frozen or
	// left. It is also a locks.ErrLost.
	ErrSuspended = fmt.Errorf("%w: the page was suspended", locks.ErrLost)

	// ErrUnsaved means that the job ran and succeeded, but its result was not
	// stored. It comes with the reason, and the Result has the value. Without
	// it, the errors below mean that the job did not run.
	ErrUnsaved = errors.New("the job ran, but its result was not saved")
	// ErrSuperseded means that the key was cleared or forgotten since the call
	// began, or that its record was claimed, set or wiped while the job ran.
	ErrSuperseded = errors.New("the attempt was superseded")
	// ErrNewerFormat means that a newer build wrote the record or the database. It is left
	// alone, by Forget too, but not by Clear.
	ErrNewerFormat = errors.New("job state is in a newer format")
	// ErrCorrupt means that a marker or an outbox cannot be read. Forget removes it.
	ErrCorrupt = errors.New("job state is corrupt")
	// ErrStorage comes with every failure of the Store.
	ErrStorage = errors.New("job storage failed")
	// ErrStorageFull is an ErrStorage because the disk or the quota is full.
	ErrStorageFull = errors.New("no room")
	// ErrStorageBlocked is an ErrStorage because the database did not open within 5
	// seconds.
	ErrStorageBlocked = errors.New("blocked")
	// ErrStorageDenied is an ErrStorage because this page may not use the store.
	ErrStorageDenied = errors.New("denied")
)

// A MethodError is the error of a service's method, as it reaches the caller. A
// method can return one to choose the name, as in "RangeError".
type MethodError struct{ Name, Message string }

func (e *MethodError) Error() string { return e.Name + ": " + e.Message }

// A PanicError is the error of a job that panicked. Letting the panic through
// would end a page's whole Go program, and every other job with it.
type PanicError struct {
	Value any
	Stack []byte
}

func (e *PanicError) Error() string { return fmt.Sprint("panic: ", e.Value) }

// Unwrap returns the panic's value, if that is an error.
func (e *PanicError) Unwrap() error {
	err, _ := e.Value.(error)
	return err
}

func wrap(kind, cause error) error { return fmt.Errorf("%w: %w", kind, cause) }

func isLoss(err error) bool { return errors.Is(err, locks.ErrStolen) || errors.Is(err, locks.ErrLost) }

func withJobError(cause, own error) error {
	if errors.Is(own, cause) {
		return own
	}
	return fmt.Errorf("%w; the job failed: %w", cause, own)
}

func catchPanic(fn func() error) (err error) {
	defer func() {
		if value := recover(); value != nil {
			err = &PanicError{Value: value, Stack: debug.Stack()}
		}
	}()
	return fn()
}
