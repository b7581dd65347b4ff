package locks

import (
	"fmt"
	"strings"
)

// A Backend grants locks. Its methods never block, so requests are queued in
// the order of the calls. Callbacks come one at a time and in order, perhaps
// before the method returns, and must not block either.
type Backend interface {
	Kind() Kind
	// Enqueue queues a request that has passed Validate, and reports its events to notify.
	Enqueue(ask Ask, notify func(Event)) Ticket
	// Query calls answer once, with a snapshot that reflects all earlier requests and releases.
	Query(answer func(Snapshot, error))
}

// Kind names a sort of back end. Locks of different kinds do not exclude each other.
type Kind string

// The kinds of back end.
const (
	Native  Kind = "native"  // navigator.locks
	Server  Kind = "server"  // the arbiter, for the tabs of one browser
	Local   Kind = "local"   // IndexedDB, with no server
	Devices Kind = "devices" // the arbiter, for all browsers of a signed-in user
	Memory  Kind = "memory"  // one process, for tests
)

// An Ask holds the arguments of one request to a Backend.
type Ask struct {
	// Name may be any bytes, since JavaScript names need not be Unicode.
	Name string
	Options
	// ClientID, if set, is shown in snapshots instead of the back end's own id.
	ClientID string
}

// Validate returns an ErrInvalid for what the Web Locks spec forbids.
func (a Ask) Validate() error {
	var reason string
	switch {
	case a.Mode != Exclusive && a.Mode != Shared:
		reason = a.Mode.String() + " is neither exclusive nor shared"
	case strings.HasPrefix(a.Name, "-"):
		reason = `names that start with "-" are reserved`
	case a.Steal && a.IfAvailable:
		reason = "steal and ifAvailable cannot be used together"
	case a.Steal && a.Mode == Shared:
		reason = "steal needs the exclusive mode"
	default:
		return nil
	}
	return fmt.Errorf("%w: %s", ErrInvalid, reason)
}

// A Ticket is the handle with which a request is released.
type Ticket interface {
	// Release withdraws the request, whether it waits, holds or has ended. Every
	// request must be released. A Released event follows the first call, and
	// further calls do nothing.
	Release()
}

// An Event is a step in the life of a request. Each type comes at most once.
type Event struct {
	Type  EventType
	Token uint64 // for Granted
	Err   error  // for Doubted and Ended
}

// EventType tells events apart.
type EventType uint8

const (
	// Granted means that the lock is held.
	Granted EventType = iota
	// Doubted means that a timed lease could not be renewed in time. Work that
	// can stop should; the lock stays held unless Ended follows.
	Doubted
	// Ended means that the request was refused, or the lock taken away. It can
	// follow Release, if the lock turns out to have been taken before that.
	Ended
	// Released is the last event: no tab sees the request any more.
	Released
)
