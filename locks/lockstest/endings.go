package lockstest

import (
	"context"
	"errors"
	"runtime"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tabonce/tabonce/locks"
)

var (
	errJob    = errors.New("the job failed")
	errCaller = errors.New("the caller lost interest")
)

func theFunctionsErrorIsReturned(s *scene) {
	for _, own := range []error{nil, errJob, locks.ErrBusy, context.Canceled} {
		var inner context.Context
		err := s.a.Request(s.ctx, s.name, exclusive, func(ctx context.Context, _ locks.Lock) error {
			inner = ctx
			assert.NoError(s, ctx.Err())
			return own
		})
		require.Equal(s, own, err)
		require.Error(s, inner.Err(), "the context outlived the hold")
	}
	s.expect("|")
}

func lockIsFreeWhenRequestReturns(s *scene) {
	for range 20 {
		for _, tab := range []*locks.Manager{s.a, s.b, s.c} {
			require.NoError(s, tab.Request(s.ctx, s.name, ifFree, nothing))
		}
	}
}

func panicAndGoexitRelease(s *scene) {
	require.PanicsWithValue(s, errJob, func() {
		_ = s.a.Request(s.ctx, s.name, exclusive, func(context.Context, locks.Lock) error { panic(errJob) })
	})
	require.NoError(s, s.b.Request(s.ctx, s.name, ifFree, nothing))

	exited := make(chan struct{})
	go func() {
		defer close(exited)
		err := s.a.Request(s.ctx, s.name, exclusive, func(context.Context, locks.Lock) error {
			runtime.Goexit()
			return nil
		})
		s.Errorf("Request returned %v after Goexit", err)
	}()
	await(s, exited, "the goroutine to exit")
	require.NoError(s, s.b.Request(s.ctx, s.name, ifFree, nothing))
}

func endedContextNeverRuns(s *scene) {
	ctx, cancel := context.WithCancelCause(s.ctx)
	cancel(errCaller)
	for _, opts := range []locks.Options{exclusive, shared, ifFree} {
		require.ErrorIs(s, s.a.Request(ctx, s.name, opts, s.forbidden), errCaller)
	}
	holder := s.ask(s.b, exclusive).holds()
	require.ErrorIs(s, s.a.Request(ctx, s.name, steal, s.forbidden), errCaller)
	s.expect("X|")
	holder.release()

	_, err := s.a.Query(ctx)
	require.ErrorIs(s, err, errCaller)
}

func cancelledWaiterLeavesTheQueue(s *scene) {
	holder := s.ask(s.a, exclusive).holds()
	quitter, patient := s.ask(s.b, exclusive), s.ask(s.c, shared)
	quitter.cancel(errCaller)
	require.ErrorIs(s, quitter.result(), errCaller)
	s.expect("X|S")
	holder.release()
	patient.release()
	require.False(s, quitter.ran())
}

func cancelledWriterLetsReadersIn(s *scene) {
	first := s.ask(s.a, shared).holds()
	writer, reader := s.ask(s.b, exclusive), s.ask(s.c, shared)
	s.expect("S|XS")
	writer.cancel(errCaller)
	require.ErrorIs(s, writer.result(), errCaller)
	if s.a.Kind() == locks.Native {
		first.release() // Chromium departs from the spec: it looks at the line only now
		reader.holds()
		return
	}
	reader.holds()
	s.expect("SS|")
}

func cancelledHolderKeepsTheLock(s *scene) {
	for _, opts := range []locks.Options{exclusive, ifFree, steal} {
		holder, waiter := s.ask(s.a, opts).holds(), s.ask(s.b, exclusive)
		holder.cancel(errCaller)
		require.ErrorIs(s, holder.interruption(), errCaller)
		s.expect("X|X")
		require.False(s, waiter.ran())
		holder.release()
		waiter.release()
	}
}

func cancellationRacingAGrantLeaksNothing(s *scene) {
	for range 20 {
		holder, waiter := s.ask(s.a, exclusive).holds(), s.ask(s.b, exclusive)
		holder.letGo()
		runtime.Gosched()
		waiter.cancel(errCaller)
		if err := waiter.result(); waiter.ran() {
			require.NoError(s, err)
		} else {
			require.ErrorIs(s, err, errCaller)
		}
		require.NoError(s, holder.result())
		require.NoError(s, s.c.Request(s.ctx, s.name, ifFree, nothing))
	}
}

func theftIsReportedBesideTheFunctionsError(s *scene) {
	robbed := func(result func(context.Context) error) error {
		return s.a.Request(s.ctx, s.name, exclusive, func(ctx context.Context, _ locks.Lock) error {
			assert.NoError(s, s.b.Request(s.ctx, s.name, steal, nothing))
			<-ctx.Done()
			return result(ctx)
		})
	}
	err := robbed(func(context.Context) error { return errJob })
	require.ErrorIs(s, err, locks.ErrStolen)
	require.ErrorIs(s, err, errJob)

	err = robbed(context.Context.Err)
	require.ErrorIs(s, err, locks.ErrStolen)
	require.NotErrorIs(s, err, context.Canceled, "nobody cancelled the request")
}

// within asks for the scene's lock from inside a hold on it.
func (s *scene) within(outer, inner locks.Options, fn func(context.Context, locks.Lock) error) (innerErr, outerErr error) {
	outerErr = s.a.Request(s.ctx, s.name, outer, func(ctx context.Context, _ locks.Lock) error {
		// Another name in between must not hide the outer hold.
		innerErr = s.a.Request(ctx, s.name+"2", exclusive, func(ctx context.Context, _ locks.Lock) error {
			return s.a.Request(ctx, s.name, inner, fn)
		})
		return nil
	})
	return innerErr, outerErr
}

func waitingOnItselfIsADeadlock(s *scene) {
	for _, pair := range [][2]locks.Options{{exclusive, exclusive}, {exclusive, shared}, {shared, exclusive}} {
		inner, outer := s.within(pair[0], pair[1], s.forbidden)
		require.ErrorIs(s, inner, locks.ErrDeadlock)
		require.ErrorContains(s, inner, s.name)
		require.NoError(s, outer)
	}
	err := s.a.Request(s.ctx, s.name, shared, func(ctx context.Context, _ locks.Lock) error {
		s.ask(s.b, exclusive) // a second reader would queue behind this writer
		return s.a.Request(ctx, s.name, shared, s.forbidden)
	})
	require.ErrorIs(s, err, locks.ErrDeadlock)
}

func nestingThatCannotDeadlockWorks(s *scene) {
	inner, _ := s.within(shared, shared, func(context.Context, locks.Lock) error { return errJob })
	require.Equal(s, errJob, inner)
	inner, _ = s.within(exclusive, ifFree, s.forbidden)
	require.ErrorIs(s, inner, locks.ErrBusy)

	var kept context.Context
	require.NoError(s, s.a.Request(s.ctx, s.name, exclusive, func(ctx context.Context, _ locks.Lock) error {
		kept = context.WithoutCancel(ctx)
		return nil
	}))
	require.NoError(s, s.a.Request(kept, s.name, exclusive, nothing), "the outer hold is over")
}
