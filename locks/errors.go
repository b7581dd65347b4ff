package locks

import "errors"

// Match these with errors.Is: most come wrapped with their reason.
var (
	// ErrBusy means that an IfAvailable request would have had to wait.
	ErrBusy = errors.New("lock is busy")
	// ErrStolen means that another request took the lock with Steal.
	ErrStolen = errors.New("lock was stolen")
	// ErrLost means that the tab can no longer be sure that it holds the lock: its page
	// was left, site data was cleared, or a timed lease could not be renewed.
	ErrLost = errors.New("lock was lost")
	// ErrUnavailable means that the back end could not be asked. It may come with
	// remote.ErrRefused or remote.ErrNoArbiter.
	ErrUnavailable = errors.New("locks are unavailable")
	// ErrInvalid means that a name or the options are not allowed.
	ErrInvalid = errors.New("invalid lock request")
	// ErrLimit means that a limit of the arbiter, a service or an outbox would be passed.
	// The text names it.
	ErrLimit = errors.New("lock limit reached")
	// ErrDeadlock means that a function asked, with its own context, for a lock that would
	// have waited for that function to return.
	ErrDeadlock = errors.New("lock request would wait on itself")
)
