package locks

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"
	"unicode/utf8"
)

// releaseTimeout bounds the wait for a release once the context has ended.
const releaseTimeout = 3 * time.Second

// Request waits for the named lock, calls fn, and releases the lock when fn
// returns or panics. It returns fn's error.
//
// If ctx ends during the wait, Request returns its cause and fn is not called.
// If the lock is stolen or lost, fn's context is cancelled with ErrStolen or
// ErrLost, and Request returns that error even if fn returns nil.
//
// When Request returns, every tab sees the lock free. So while the arbiter is
// unreachable, Request waits for it. If ctx ends or the lock is lost, it waits
// for three more seconds at most, and the release is delivered later.
//
// Request blocks, so in a browser call it from a goroutine, never from a JavaScript
// callback. A name is any valid UTF-8 that does not start with "-", and on WebKit's
// native locks has at most 1,024 characters. Names reach Query and the arbiter, so keep
// secrets out of them. Unlike the signal of the Web Locks API, ctx works with every
// option.
func (m *Manager) Request(ctx context.Context, name string, opts Options, fn func(context.Context, Lock) error) error {
	ask := Ask{Name: name, Options: opts}
	if err := ask.Validate(); err != nil {
		return err
	}
	switch {
	case !utf8.ValidString(name):
		return fmt.Errorf("%w: the name %q is not valid UTF-8", ErrInvalid, name)
	case fn == nil:
		return fmt.Errorf("%w: the function is nil", ErrInvalid)
	case ctx.Err() != nil:
		return context.Cause(ctx)
	}

	outer, _ := ctx.Value(holdKey{m.backend, name}).(*hold)
	nested := outer.isHeld() && !opts.IfAvailable && !opts.Steal
	if nested {
		if outer.mode == Exclusive || opts.Mode == Exclusive {
			return fmt.Errorf("%w: %q is held by the caller", ErrDeadlock, name)
		}
		// A nested shared request would wait for ever behind an exclusive waiter, so it must not wait.
		ask.IfAvailable = true
	}

	h := &hold{mode: opts.Mode, granted: make(chan uint64, 1), released: make(chan struct{})}
	err := h.run(ctx, m.backend, ask, fn)
	switch ended := h.ended.Load(); {
	case ended == nil:
		return err
	case nested && errors.Is(*ended, ErrBusy):
		return fmt.Errorf("%w: %q is shared by the caller, and a writer waits", ErrDeadlock, name)
	case err == nil || errors.Is(err, context.Canceled):
		return *ended
	case errors.Is(err, *ended):
		return err
	default:
		return fmt.Errorf("%w; its function failed: %w", *ended, err)
	}
}

// holdKey is the context key of a lock that the caller already holds.
type holdKey struct {
	backend Backend
	name    string
}

// A hold follows one request from the queue to its release.
type hold struct {
	mode     Mode
	granted  chan uint64
	released chan struct{}
	cancel   context.CancelCauseFunc
	running  atomic.Bool
	ended    atomic.Pointer[error] // why the back end refused or took the lock
}

func (h *hold) isHeld() bool { return h != nil && h.running.Load() && h.ended.Load() == nil }

func (h *hold) run(ctx context.Context, backend Backend, ask Ask, fn func(context.Context, Lock) error) error {
	ctx, h.cancel = context.WithCancelCause(ctx)
	defer h.release(ctx, backend.Enqueue(ask, h.notify))

	lock := Lock{Name: ask.Name, Mode: ask.Mode}
	select {
	case lock.Token = <-h.granted:
	case <-ctx.Done():
	}
	// Cancellation wins a race with the grant, which release hands back.
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	h.running.Store(true)
	return fn(context.WithValue(ctx, holdKey{backend, ask.Name}, h), lock)
}

func (h *hold) notify(e Event) {
	switch e.Type {
	case Granted:
		h.granted <- e.Token
	case Doubted, Ended:
		err := e.Err
		h.ended.CompareAndSwap(nil, &err)
		h.cancel(err)
	case Released:
		close(h.released)
	}
}

func (h *hold) release(ctx context.Context, ticket Ticket) {
	defer h.cancel(nil)
	h.running.Store(false)
	ticket.Release()
	select {
	case <-h.released:
		return
	case <-ctx.Done():
	}
	timeout := time.NewTimer(releaseTimeout)
	defer timeout.Stop()
	select {
	case <-h.released:
	case <-timeout.C:
	}
}
