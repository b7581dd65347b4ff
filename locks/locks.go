// Package locks is the Web Locks API for Go: named locks, exclusive or shared,
// that the tabs and workers of one browser are granted in the order of their requests.
//
// A lock is held until its function returns, however it returns. A function
// never runs without its lock, but a lock can be taken away while it runs: by
// a steal, because its page was left, or on a timed lease because it was cut off
// from the arbiter. The function's context is then cancelled and Request reports
// why. To refuse the writes of such a former holder, see package jobs and Lock.Token.
//
// A Manager comes from browser.Open in a page or worker, from New with a
// remote.Client on a host, and from lockstest.NewMemory in tests.
package locks

import (
	"context"
	"strconv"
)

// Mode says who may hold a lock together.
type Mode uint8

const (
	// Exclusive admits one holder. It is the default.
	Exclusive Mode = iota
	// Shared admits any number of shared holders, and no exclusive one.
	Shared
)

// String returns the mode's name in the Web Locks spec.
func (m Mode) String() string {
	switch m {
	case Exclusive:
		return "exclusive"
	case Shared:
		return "shared"
	}
	return "Mode(" + strconv.Itoa(int(m)) + ")"
}

// Options adjust a request. The zero value waits for an exclusive lock.
type Options struct {
	Mode Mode
	// IfAvailable gives up with ErrBusy where the request would have to wait.
	IfAvailable bool
	// Steal takes the lock from its holders, ahead of all waiters. Their functions may
	// still be running. It cannot be used with Shared or IfAvailable.
	Steal bool
}

// A Lock describes a granted request.
type Lock struct {
	Name string
	Mode Mode
	// Token is higher than that of every earlier grant in the scope, so a database can
	// refuse a former holder's write. Native locks give zero. The token fits a JavaScript
	// number.
	Token uint64
}

// Info describes one request in a Snapshot.
type Info struct {
	Name     string
	Mode     Mode
	ClientID string
}

// A Snapshot shows who held and who waited at one moment. It is out of date on
// arrival: use it to show or debug, and IfAvailable to decide.
type Snapshot struct {
	Held, Pending []Info
}

// A Manager hands out the locks of one back end. It is safe for concurrent use.
type Manager struct {
	backend Backend
}

// New returns a Manager for the locks that backend grants.
func New(backend Backend) *Manager { return &Manager{backend} }

// Backend returns the back end, for bindings that drive it with callbacks.
func (m *Manager) Backend() Backend { return m.backend }

// Kind tells which back end grants the locks.
func (m *Manager) Kind() Kind { return m.backend.Kind() }

// Query lists the held and pending requests of every tab in the scope.
func (m *Manager) Query(ctx context.Context) (Snapshot, error) {
	if ctx.Err() != nil {
		return Snapshot{}, context.Cause(ctx)
	}
	type answer struct {
		snapshot Snapshot
		err      error
	}
	answered := make(chan answer, 1)
	m.backend.Query(func(s Snapshot, err error) { answered <- answer{s, err} })
	select {
	case a := <-answered:
		return a.snapshot, a.err
	case <-ctx.Done():
		return Snapshot{}, context.Cause(ctx)
	}
}
