package locks_test

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tabonce/tabonce/locks"
	"github.com/tabonce/tabonce/locks/lockstest"
)

// These tests need a back end that stalls or races. Package lockstest has the
// behaviour that all back ends share.

// A stubBackend takes one request, and sends the events that a test gives it.
type stubBackend struct {
	locks.Backend
	onEnqueue, onRelease func(notify func(locks.Event))
	notify               func(locks.Event)
}

func (s *stubBackend) Enqueue(_ locks.Ask, notify func(locks.Event)) locks.Ticket {
	s.notify = notify
	s.onEnqueue(notify)
	return s
}

func (s *stubBackend) Release()                        { s.onRelease(s.notify) }
func (*stubBackend) Query(func(locks.Snapshot, error)) {}

func send(events ...locks.Event) func(func(locks.Event)) {
	return func(notify func(locks.Event)) {
		for _, e := range events {
			notify(e)
		}
	}
}

var (
	granted  = locks.Event{Type: locks.Granted}
	stolen   = locks.Event{Type: locks.Ended, Err: locks.ErrStolen}
	released = locks.Event{Type: locks.Released}
)

func nothing(context.Context, locks.Lock) error { return nil }

func TestCancellationWinsARaceWithTheGrant(t *testing.T) {
	for range 50 {
		ctx, cancel := context.WithCancel(t.Context())
		handedBack := false
		backend := &stubBackend{
			onEnqueue: func(notify func(locks.Event)) { notify(granted); cancel() },
			onRelease: func(notify func(locks.Event)) { handedBack = true; notify(released) },
		}
		err := locks.New(backend).Request(ctx, "job", locks.Options{}, nothing)
		require.ErrorIs(t, err, context.Canceled)
		require.True(t, handedBack)
	}
}

func TestALockStolenBeforeItsFunctionStartsRunsNothing(t *testing.T) {
	backend := &stubBackend{onEnqueue: send(granted, stolen), onRelease: send(released)}
	err := locks.New(backend).Request(t.Context(), "job", locks.Options{}, func(context.Context, locks.Lock) error {
		return errors.New("it ran")
	})
	require.Equal(t, locks.ErrStolen, err)
}

func TestAStealDuringTheReleaseIsReported(t *testing.T) {
	backend := &stubBackend{onEnqueue: send(granted), onRelease: send(stolen, released)}
	require.ErrorIs(t, locks.New(backend).Request(t.Context(), "job", locks.Options{}, nothing), locks.ErrStolen)
}

func TestRequestWaitsForASlowRelease(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		backend := &stubBackend{onEnqueue: send(granted), onRelease: func(notify func(locks.Event)) {
			time.AfterFunc(time.Hour, func() { notify(released) })
		}}
		start := time.Now()
		require.NoError(t, locks.New(backend).Request(t.Context(), "job", locks.Options{}, nothing))
		assert.Equal(t, time.Hour, time.Since(start))
	})
}

func TestAnEndedContextBoundsTheWaitForABackEnd(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		manager := locks.New(&stubBackend{onEnqueue: send(granted), onRelease: send()})
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		start := time.Now()
		require.NoError(t, manager.Request(ctx, "job", locks.Options{}, nothing), "the work was done")
		assert.Equal(t, time.Minute+3*time.Second, time.Since(start))

		ctx, cancel = context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		_, err := manager.Query(ctx)
		require.ErrorIs(t, err, context.DeadlineExceeded)
	})
}

func TestTheSameNameOnAnotherBackEndIsNoDeadlock(t *testing.T) {
	outer, inner := lockstest.NewMemory().Tab(), lockstest.NewMemory().Tab()
	require.NoError(t, outer.Request(t.Context(), "job", locks.Options{}, func(ctx context.Context, _ locks.Lock) error {
		return inner.Request(ctx, "job", locks.Options{}, nothing)
	}))
}
