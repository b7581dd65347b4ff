package lockstest

import (
	"context"
	"fmt"
	"math/rand/v2"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/tabonce/tabonce/locks"
)

// testTimeout only turns a hang into a failure: no passing test waits for it.
const testTimeout = time.Minute

var (
	exclusive   = locks.Options{}
	shared      = locks.Options{Mode: locks.Shared}
	ifFree      = locks.Options{IfAvailable: true}
	ifShareable = locks.Options{Mode: locks.Shared, IfAvailable: true}
	steal       = locks.Options{Steal: true}
)

// A fixture gives one subtest three tabs, and a lock name that nobody else uses.
type fixture struct {
	*testing.T
	ctx     context.Context
	a, b, c *locks.Manager
	name    string
}

func newFixture(t *testing.T, openTab func() *locks.Manager) *fixture {
	ctx, cancel := context.WithTimeout(t.Context(), testTimeout)
	t.Cleanup(cancel)
	return &fixture{t, ctx, openTab(), openTab(), openTab(), fmt.Sprintf("lockstest-%x", rand.Uint64())}
}

func nothing(context.Context, locks.Lock) error { return nil }

func (f *fixture) mustNotRun(context.Context, locks.Lock) error {
	f.Error("a function ran that should not have")
	return nil
}

func await[T any](f *fixture, c <-chan T, what string) (v T) {
	f.Helper()
	select {
	case v = <-c:
	case <-f.ctx.Done():
		f.Fatal("gave up waiting for " + what)
	}
	return v
}

// query returns tab's snapshot, without the locks of other tests.
func (f *fixture) query(tab *locks.Manager) (own locks.Snapshot) {
	f.Helper()
	all, err := tab.Query(f.ctx)
	require.NoError(f, err)
	return locks.Snapshot{Held: f.own(all.Held), Pending: f.own(all.Pending)}
}

func (f *fixture) own(all []locks.Info) (own []locks.Info) {
	for _, info := range all {
		if strings.Contains(info.Name, f.name) {
			own = append(own, info)
		}
	}
	return own
}

// expect checks the queue as every tab sees it. "SS|XS" is two shared holders,
// then an exclusive and a shared waiter.
func (f *fixture) expect(queue string) {
	f.Helper()
	for _, tab := range []*locks.Manager{f.a, f.b, f.c} {
		snapshot := f.query(tab)
		require.Equal(f, queue, modes(snapshot.Held)+"|"+modes(snapshot.Pending))
	}
}

func modes(infos []locks.Info) string {
	letters := make([]byte, len(infos))
	for i, info := range infos {
		letters[i] = "XS"[info.Mode]
	}
	return string(letters)
}

// A request is a Manager.Request in progress. Its function runs until finish is called.
type request struct {
	fixture *fixture
	cancel  context.CancelCauseFunc
	finish  func()

	started chan struct{}
	ctx     context.Context // the function's
	lock    locks.Lock

	returned chan struct{}
	err      error
}

func (f *fixture) request(tab *locks.Manager, opts locks.Options) *request {
	f.Helper()
	return f.requestName(f.name, tab, opts)
}

// requestName starts a request, and returns once the back end has queued it.
func (f *fixture) requestName(name string, tab *locks.Manager, opts locks.Options) *request {
	f.Helper()
	ctx, cancel := context.WithCancelCause(f.ctx)
	finished := make(chan struct{})
	r := &request{
		fixture: f, cancel: cancel, finish: sync.OnceFunc(func() { close(finished) }),
		started: make(chan struct{}), returned: make(chan struct{}),
	}
	watched := &watchedBackend{tab.Backend(), make(chan struct{})}
	go func() {
		defer close(r.returned)
		r.err = locks.New(watched).Request(ctx, name, opts, func(ctx context.Context, lock locks.Lock) error {
			r.ctx, r.lock = ctx, lock
			close(r.started)
			<-finished
			return nil
		})
	}()
	f.Cleanup(func() {
		r.finish()
		<-r.returned
	})
	await(f, watched.enqueued, "the request to be made")
	f.query(tab) // A query is answered only after the tab's earlier requests are queued.
	return r
}

type watchedBackend struct {
	locks.Backend
	enqueued chan struct{}
}

func (b *watchedBackend) Enqueue(ask locks.Ask, notify func(locks.Event)) locks.Ticket {
	defer close(b.enqueued)
	return b.Backend.Enqueue(ask, notify)
}

// awaitGrant waits for the request's function to start.
func (r *request) awaitGrant() *request {
	r.fixture.Helper()
	select {
	case <-r.started:
	case <-r.returned:
		r.fixture.Fatalf("the request ended without its lock: %v", r.err)
	case <-r.fixture.ctx.Done():
		r.fixture.Fatal("gave up waiting for a grant")
	}
	return r
}

func (r *request) ran() bool {
	select {
	case <-r.started:
		return true
	default:
		return false
	}
}

// result lets the function return, and gives Request's result.
func (r *request) result() error {
	r.fixture.Helper()
	r.finish()
	await(r.fixture, r.returned, "Request to return")
	return r.err
}

func (r *request) release() {
	r.fixture.Helper()
	require.NoError(r.fixture, r.awaitGrant().result())
}

// awaitCancel waits for the function's context to end, and says why it did.
func (r *request) awaitCancel() error {
	r.fixture.Helper()
	await(r.fixture, r.awaitGrant().ctx.Done(), "the function's context to end")
	return context.Cause(r.ctx)
}
