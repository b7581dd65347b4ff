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

// patience only turns a hang into a failure: no passing test waits for it.
const patience = time.Minute

var (
	exclusive   = locks.Options{}
	shared      = locks.Options{Mode: locks.Shared}
	ifFree      = locks.Options{IfAvailable: true}
	ifShareable = locks.Options{Mode: locks.Shared, IfAvailable: true}
	steal       = locks.Options{Steal: true}
)

// A scene is one subtest, with three tabs and a name that nobody else uses.
type scene struct {
	*testing.T
	ctx     context.Context
	a, b, c *locks.Manager
	name    string
}

func newScene(t *testing.T, openTab func() *locks.Manager) *scene {
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	t.Cleanup(cancel)
	return &scene{t, ctx, openTab(), openTab(), openTab(), fmt.Sprintf("lockstest-%x", rand.Uint64())}
}

func nothing(context.Context, locks.Lock) error { return nil }

func (s *scene) forbidden(context.Context, locks.Lock) error {
	s.Error("a function ran that should not have")
	return nil
}

func await[T any](s *scene, c <-chan T, what string) (v T) {
	s.Helper()
	select {
	case v = <-c:
	case <-s.ctx.Done():
		s.Fatal("gave up waiting for " + what)
	}
	return v
}

// query returns what tab sees of the names that contain the scene's.
func (s *scene) query(tab *locks.Manager) (own locks.Snapshot) {
	s.Helper()
	all, err := tab.Query(s.ctx)
	require.NoError(s, err)
	return locks.Snapshot{Held: s.own(all.Held), Pending: s.own(all.Pending)}
}

func (s *scene) own(all []locks.Info) (own []locks.Info) {
	for _, info := range all {
		if strings.Contains(info.Name, s.name) {
			own = append(own, info)
		}
	}
	return own
}

// expect checks the line as every tab sees it. "SS|XS" is two shared holders,
// then an exclusive and a shared waiter.
func (s *scene) expect(line string) {
	s.Helper()
	for _, tab := range []*locks.Manager{s.a, s.b, s.c} {
		snapshot := s.query(tab)
		require.Equal(s, line, modes(snapshot.Held)+"|"+modes(snapshot.Pending))
	}
}

func modes(infos []locks.Info) string {
	letters := make([]byte, len(infos))
	for i, info := range infos {
		letters[i] = "XS"[info.Mode]
	}
	return string(letters)
}

// A call is a Request in progress, whose function runs until it is released.
type call struct {
	scene  *scene
	cancel context.CancelCauseFunc
	letGo  func()

	started chan struct{}
	ctx     context.Context // the function's
	lock    locks.Lock

	returned chan struct{}
	err      error
}

func (s *scene) ask(tab *locks.Manager, opts locks.Options) *call {
	s.Helper()
	return s.askFor(s.name, tab, opts)
}

// askFor returns once the request has its place in the line.
func (s *scene) askFor(name string, tab *locks.Manager, opts locks.Options) *call {
	s.Helper()
	ctx, cancel := context.WithCancelCause(s.ctx)
	finish := make(chan struct{})
	c := &call{
		scene: s, cancel: cancel, letGo: sync.OnceFunc(func() { close(finish) }),
		started: make(chan struct{}), returned: make(chan struct{}),
	}
	watched := &watchedBackend{tab.Backend(), make(chan struct{})}
	go func() {
		defer close(c.returned)
		c.err = locks.New(watched).Request(ctx, name, opts, func(ctx context.Context, lock locks.Lock) error {
			c.ctx, c.lock = ctx, lock
			close(c.started)
			<-finish
			return nil
		})
	}()
	s.Cleanup(func() {
		c.letGo()
		<-c.returned
	})
	await(s, watched.enqueued, "the request to be made")
	s.query(tab) // answered after all of the tab's earlier calls
	return c
}

type watchedBackend struct {
	locks.Backend
	enqueued chan struct{}
}

func (b *watchedBackend) Enqueue(ask locks.Ask, notify func(locks.Event)) locks.Ticket {
	defer close(b.enqueued)
	return b.Backend.Enqueue(ask, notify)
}

// holds waits for the call's function to start.
func (c *call) holds() *call {
	c.scene.Helper()
	select {
	case <-c.started:
	case <-c.returned:
		c.scene.Fatalf("the request ended without its lock: %v", c.err)
	case <-c.scene.ctx.Done():
		c.scene.Fatal("gave up waiting for a grant")
	}
	return c
}

func (c *call) ran() bool {
	select {
	case <-c.started:
		return true
	default:
		return false
	}
}

// result lets the function return, and gives Request's result.
func (c *call) result() error {
	c.scene.Helper()
	c.letGo()
	await(c.scene, c.returned, "Request to return")
	return c.err
}

func (c *call) release() {
	c.scene.Helper()
	require.NoError(c.scene, c.holds().result())
}

// interruption waits for the function's context to end, and says why it did.
func (c *call) interruption() error {
	c.scene.Helper()
	await(c.scene, c.holds().ctx.Done(), "the function's context to end")
	return context.Cause(c.ctx)
}
