package jobs

import (
	"cmp"
	"context"
	"math/rand/v2"
	"strconv"
	"time"

	"github.com/tabonce/tabonce/locks"
	"github.com/tabonce/tabonce/locks/internal/subscribers"
)

// Config is what a Runner shares with those of other tabs.
type Config struct {
	// Store keeps markers and values. IfFree, Lead and services need none. On locks of the kind
	// Devices, only IfFree and Lead work.
	Store Store
	// Bus carries events and messages between tabs. Only services need one.
	Bus Bus
	// Tab names this Runner in events. The default is random.
	Tab string
}

// A Runner runs the jobs of one tab. It is safe for concurrent use.
type Runner struct {
	locks       *locks.Manager
	store       Store
	broadcaster broadcaster
	page        page
	sequencer   sequencer
	ownRemovals ownRemovals
	sweeper     sweeper
	itemBatcher itemBatcher
	services    services
}

// New returns a Runner whose jobs take m's locks. A job's key is its lock's name.
func New(m *locks.Manager, cfg Config) *Runner {
	id := rand.Uint64()
	return &Runner{locks: m, store: cfg.Store, services: services{byName: map[string]*service{}}, broadcaster: broadcaster{
		bus: cfg.Bus, id: id, tab: cmp.Or(cfg.Tab, strconv.FormatUint(id, 36)), subscribers: map[topic]*subscribers.List[func(Event)]{},
	}}
}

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

// A Result is a stored value, and whether the caller's own job produced it.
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
