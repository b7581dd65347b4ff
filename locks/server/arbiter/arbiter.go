// Package arbiter grants Web Locks to the tabs of browsers that have no
// navigator.locks, and across the devices of a signed-in user.
//
// Tabs that share locks form a scope: one browser, or one user. A tab's requests
// belong to its lease, which outlives a connection. In a browser's scope each
// tab has a lifeline, an open IndexedDB database by which other tabs can tell
// that it is alive. Such a tab keeps its lease until it says goodbye or another
// tab proves that it is gone, so no fault of the network or of the arbiter gives
// its locks to another. No tab is told of a decision before the Store has it, so
// a restart loses no hold.
//
// Other clients, and locks across devices, have a timed lease. It ends when the
// client goes unheard for Config.Lease while another client of its scope is
// heard. Such a client loses its locks if it alone is cut off, though its code
// may still be running.
//
// # Stored format
//
// A scope's id is 16 bytes of a SHA-256 digest. Each entry of its log starts with a
// version byte (3), a byte that is 1 for a snapshot, and the time in Unix microseconds.
// Ops follow, each a kind byte and its fields, encoded as in the wire protocol:
//
//	 1  later tokens are above this one   token
//	 2  a lease began or resumed          lease, epoch, client id
//	 3  its page spoke                    lease
//	 4  its browser answered a ping       lease
//	 5  it was cut off or fell silent     lease
//	 6  it ended                          lease
//	 7  a request was made                lease, id, flags, name, client id
//	 8  a request was released            lease, id
//	 9  a request holds                   lease, token, id, flags, name, client id
//	10  a request's lock was stolen       lease, id, flags, name, client id
//	11  the lease has a lifeline          lease
//	12  grants skip the sync              the store's id, or empty to end that
//	13  grants may have been lost
//	14  all holds have been declared
//
// Kind 9 is declared by a tab or in a snapshot, and kind 10 is only in snapshots. Kind 11
// is new in version 2, and 12 to 14 in version 3. A lease is named by its lifeline's id, or by 16 bytes of its
// secret's digest. Grants and their tokens are not stored, since replaying the ops
// gives them. A log starts with a snapshot, and later snapshots repeat what the entries
// before them say.
//
// The log of the scope "tabonce.store.id" has one entry, with the highest Seq: a
// header, and then the store's random id.
package arbiter

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"sync"
	"sync/atomic"

	"github.com/coder/websocket"
)

var errShutDown = errors.New("the arbiter is shutting down")

// An Arbiter is the http.Handler that tabs connect to. The library looks for
// it at /tabonce/ws.
type Arbiter struct {
	cfg     Config
	origins origins
	store   Store

	reportedOtherStore atomic.Int64 // Unix time

	scopes  map[ScopeID]*scope // only the loop uses it
	counter leaseCounter
	// largeSlots bounds how many large scopes are decided at once, which leaves
	// processors and database connections for the small ones.
	largeSlots chan struct{}

	inbox    inbox
	deciding chan struct{} // a mutex for the two goroutines that run loop
	unsynced syncQueue
	stop     context.CancelFunc
	stopped  <-chan struct{}
	loops    sync.WaitGroup

	mu       sync.Mutex
	conns    map[*conn]struct{}
	draining bool
	readers  sync.WaitGroup

	grants, expiries, refusals, commits, storeErrors atomic.Int64
}

// New starts an Arbiter on store. Call Shutdown before closing the store.
func New(store Store, cfg Config) (*Arbiter, error) {
	if store == nil {
		return nil, errors.New("arbiter: the store is nil")
	}
	cfg, err := cfg.withDefaults()
	if err != nil {
		return nil, fmt.Errorf("arbiter: %w", err)
	}
	origins, err := parseOrigins(cfg.Origins)
	if err != nil {
		return nil, fmt.Errorf("arbiter: %w", err)
	}
	ctx, stop := context.WithCancel(context.Background())
	a := &Arbiter{
		cfg: cfg, origins: origins, store: store, stop: stop, stopped: ctx.Done(),
		scopes: map[ScopeID]*scope{}, conns: map[*conn]struct{}{},
		largeSlots: make(chan struct{}, max(1, runtime.GOMAXPROCS(0)/2)),
		inbox:      inbox{ready: make(chan struct{}, 1)},
		deciding:   make(chan struct{}, 1),
	}
	a.loops.Go(func() { a.loop(ctx) })
	a.loops.Go(func() { a.loop(ctx) })
	a.loops.Go(func() { a.sweep(ctx) })
	a.loops.Go(func() { store.Watch(ctx, a.inbox.hint, a.inbox.hintAll) })
	return a, nil
}

// Shutdown asks every tab to reconnect, with close code 1012, and stops using
// the store. Tabs keep their locks, and resume on the next arbiter to answer.
// http.Server.Shutdown does not close WebSockets, so call this too.
func (a *Arbiter) Shutdown(ctx context.Context) error {
	a.mu.Lock()
	a.draining = true
	for c := range a.conns {
		c.close(websocket.StatusServiceRestart, "restarting")
	}
	a.mu.Unlock()

	defer a.loops.Wait()
	defer a.stop()
	drained := make(chan struct{})
	go func() {
		a.readers.Wait()
		close(drained)
	}()
	select {
	case <-drained:
		// Let the last goodbyes reach the store, also those of scopes that are being synced.
		_ = a.roundTrip(ctx, true)
		_ = a.roundTrip(ctx, false)
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

// Ready returns nil if the arbiter takes connections and its store answers.
func (a *Arbiter) Ready(ctx context.Context) error {
	a.mu.Lock()
	draining := a.draining
	a.mu.Unlock()
	if draining {
		return errShutDown
	}
	return a.roundTrip(ctx, false)
}

// roundTrip waits until the store has answered for the tasks queued so far.
func (a *Arbiter) roundTrip(ctx context.Context, withSync bool) error {
	done := make(chan error, 1)
	a.inbox.put(task{run: func(s *scope) { s.mustSync = s.mustSync || withSync }, done: func(err error) { done <- err }})
	select {
	case err := <-done:
		return err
	case <-a.stopped:
		return errShutDown
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

// Stats are this replica's figures. All but the first two only grow.
type Stats struct {
	Connections int64 // open sockets
	Leases      int64 // counted against Limits.Leases, silent ones included
	Grants      int64 // sent to tabs
	Expiries    int64 // leases that ended with no goodbye
	Refusals    int64 // connections and requests turned away, but not for being busy
	Commits     int64 // updates of the store that wrote something
	StoreErrors int64
}

// Stats returns the current figures.
func (a *Arbiter) Stats() Stats {
	a.mu.Lock()
	defer a.mu.Unlock()
	return Stats{
		Connections: int64(len(a.conns)), Leases: int64(a.counter.size()), Grants: a.grants.Load(),
		Expiries: a.expiries.Load(), Refusals: a.refusals.Load(),
		Commits: a.commits.Load(), StoreErrors: a.storeErrors.Load(),
	}
}

// register tracks c until unregister. It reports false during shutdown.
func (a *Arbiter) register(c *conn) bool {
	a.mu.Lock()
	defer a.mu.Unlock()
	if !a.draining {
		a.conns[c] = struct{}{}
		a.readers.Add(1)
	}
	return !a.draining
}

func (a *Arbiter) unregister(c *conn) {
	_ = c.ws.CloseNow()
	a.mu.Lock()
	defer a.mu.Unlock()
	delete(a.conns, c)
	a.readers.Done()
}
