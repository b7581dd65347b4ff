// Package jobs does a job once among the tabs of a browser.
//
// The decision to run is made inside the job's lock, which covers reading the
// record, doing the work and writing the result. A failed job leaves no marker,
// and a failed read is never taken for "not done". A job that succeeded is recorded
// unless a later attempt has claimed the record, even if it has lost its lock.
//
// A tab can still die between its work and its marker, and the next one then
// works again. Send Attempt.IdempotencyKey with whatever must not happen twice.
//
// A Runner comes from jobstate.NewRunner in a page or worker, and from New with
// a MemoryStore in tests.
package jobs

import (
	"cmp"
	"context"
	"fmt"
	"math/rand/v2"
	"strconv"
	"time"
	"unicode/utf8"

	"github.com/tabonce/tabonce/locks"
)

// Config is what a Runner shares with those of other tabs.
type Config struct {
	// Store keeps markers and values. Without one, or on locks of the kind
	// Devices, only IfFree and Lead work.
	Store Store
	// Bus carries news between tabs. All but services work without one.
	Bus Bus
	// Tab stands for this Runner in events. The default is random.
	Tab string
}

// A Runner runs the jobs of one tab. It is safe for concurrent use.
type Runner struct {
	locks       *locks.Manager
	store       Store
	broadcaster broadcaster
	page        page
	turns       turns
	sweeper     sweeper
	intake      intake
	services    services
}

// New returns a Runner whose jobs take m's locks. A job's key is its lock's name.
func New(m *locks.Manager, cfg Config) *Runner {
	id := rand.Uint64()
	return &Runner{locks: m, store: cfg.Store, services: services{byName: map[string]*service{}}, broadcaster: broadcaster{
		bus: cfg.Bus, id: id, tab: cmp.Or(cfg.Tab, strconv.FormatUint(id, 36)), subscribers: map[topic][]*func(Event){},
	}}
}

// Locks returns the Manager that the Runner was made with.
func (r *Runner) Locks() *locks.Manager { return r.locks }

// Tab returns the name that the Runner has in events.
func (r *Runner) Tab() string { return r.broadcaster.tab }

// Options are the time limits of a job. Zero is no limit.
type Options struct {
	// WaitTimeout ends a wait for the lock with ErrWaitTimeout.
	WaitTimeout time.Duration
	// RunTimeout cancels the job's context with ErrRunTimeout. The lock is held
	// until the job returns, and if it succeeds all the same, that counts.
	RunTimeout time.Duration
}

// An Attempt is one run of a job that stores a value.
type Attempt struct {
	// Number counts the runs under this key, from 1.
	Number uint64
	// IdempotencyKey is for the header of that name. Once, Refresh and Drain set it.
	IdempotencyKey string
	// Previous is the stored value, or nil. Refresh and Poll set it.
	Previous []byte
}

// A Job returns the value to store, which may be nil.
type Job func(context.Context, Attempt) ([]byte, error)

// A Task is a job that stores nothing. Its Lock has the fencing token.
type Task func(context.Context, locks.Lock) error

// A Result is a stored value, and how the caller came by it.
type Result struct {
	// Ran reports that this call ran the job. It is set along with an error too.
	Ran bool
	// Value is the stored value or, along with ErrUnsaved, what the job returned.
	Value []byte
	// At is when Value was stored, or zero if it was not.
	At time.Time
	// Stale reports that another tab is refreshing the value.
	Stale bool
}

func invalid(reason string) error { return fmt.Errorf("%w: %s", locks.ErrInvalid, reason) }

// MaxMessage is the most bytes in a call's arguments, its result, a published message or
// an item of an outbox. More is a locks.ErrLimit.
const MaxMessage = 16 << 20

func checkSize(message []byte) error {
	if len(message) > MaxMessage {
		return overLimit("a message", MaxMessage, "bytes")
	}
	return nil
}

func overLimit(what string, limit int, unit string) error {
	return fmt.Errorf("%w: %s may have at most %d %s", locks.ErrLimit, what, limit, unit)
}

// check refuses a bad call up front, even one that would not need its lock.
func (o Options) check(key string, haveJob bool) error {
	switch {
	case key == "":
		return invalid("the key is empty")
	case !utf8.ValidString(key):
		return invalid("the key is not valid Unicode")
	case !haveJob:
		return invalid("the function is nil")
	case o.WaitTimeout < 0 || o.RunTimeout < 0:
		return invalid("a timeout is negative")
	}
	return locks.Ask{Name: key}.Validate()
}

func (r *Runner) checkStore() error {
	switch {
	case r.locks.Kind() == locks.Devices:
		return invalid("markers and values stay in one browser, so only Lead and IfFree work across devices")
	case r.store == nil:
		return invalid("the Runner has no Store")
	}
	return nil
}

func (r *Runner) checkStored(key string, opts Options, haveJob bool) error {
	if err := r.checkStore(); err != nil {
		return err
	}
	return opts.check(key, haveJob)
}
