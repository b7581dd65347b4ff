package locks

import "errors"

// Match these with errors.Is: most come wrapped with their reason.
var (
	// ErrBusy means that an IfAvailable request would have had to wait.
	ErrBusy = errors.New("lock is busy")
	// ErrStolen means that another request took the lock with Steal.
	ErrStolen = errors.New("lock was stolen")
	// ErrLost means that the tab can no longer be sure that it holds the lock.
	ErrLost = errors.New("lock was lost")
	// ErrUnavailable means that the back end could not be asked.
	ErrUnavailable = errors.New("locks are unavailable")
	// ErrInvalid means that a name or the options are not allowed.
	ErrInvalid = errors.New("invalid lock request")
	// ErrLimit means that the request would pass one of the arbiter's limits.
	ErrLimit = errors.New("lock limit reached")
	// ErrDeadlock means that a function asked for a lock that would have
	// waited for that function to return.
	ErrDeadlock = errors.New("lock request would wait on itself")
)
