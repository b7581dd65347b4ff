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

func theFunctionsErrorIsReturned(f *fixture) {
	for _, own := range []error{nil, errJob, locks.ErrBusy, context.Canceled} {
		var inner context.Context
		err := f.a.Request(f.ctx, f.name, exclusive, func(ctx context.Context, _ locks.Lock) error {
			inner = ctx
			assert.NoError(f, ctx.Err())
			return own
		})
		require.Equal(f, own, err)
		require.Error(f, inner.Err(), "the context outlived the hold")
	}
	f.expect("|")
}

func lockIsFreeWhenRequestReturns(f *fixture) {
	for range 20 {
		for _, tab := range []*locks.Manager{f.a, f.b, f.c} {
			require.NoError(f, tab.Request(f.ctx, f.name, ifFree, nothing))
		}
	}
}

func panicAndGoexitRelease(f *fixture) {
	require.PanicsWithValue(f, errJob, func() {
		_ = f.a.Request(f.ctx, f.name, exclusive, func(context.Context, locks.Lock) error { panic(errJob) })
	})
	require.NoError(f, f.b.Request(f.ctx, f.name, ifFree, nothing))

	exited := make(chan struct{})
	go func() {
		defer close(exited)
		err := f.a.Request(f.ctx, f.name, exclusive, func(context.Context, locks.Lock) error {
			runtime.Goexit()
			return nil
		})
		f.Errorf("Request returned %v after Goexit", err)
	}()
	await(f, exited, "the goroutine to exit")
	require.NoError(f, f.b.Request(f.ctx, f.name, ifFree, nothing))
}

func endedContextNeverRuns(f *fixture) {
	ctx, cancel := context.WithCancelCause(f.ctx)
	cancel(errCaller)
	for _, opts := range []locks.Options{exclusive, shared, ifFree} {
		require.ErrorIs(f, f.a.Request(ctx, f.name, opts, f.mustNotRun), errCaller)
	}
	holder := f.request(f.b, exclusive).awaitGrant()
	require.ErrorIs(f, f.a.Request(ctx, f.name, steal, f.mustNotRun), errCaller)
	f.expect("X|")
	holder.release()

	_, err := f.a.Query(ctx)
	require.ErrorIs(f, err, errCaller)
}

func cancelledWaiterLeavesTheQueue(f *fixture) {
	holder := f.request(f.a, exclusive).awaitGrant()
	quitter, patient := f.request(f.b, exclusive), f.request(f.c, shared)
	quitter.cancel(errCaller)
	require.ErrorIs(f, quitter.result(), errCaller)
	f.expect("X|S")
	holder.release()
	patient.release()
	require.False(f, quitter.ran())
}

func cancelledWriterLetsReadersIn(f *fixture) {
	first := f.request(f.a, shared).awaitGrant()
	writer, reader := f.request(f.b, exclusive), f.request(f.c, shared)
	f.expect("S|XS")
	writer.cancel(errCaller)
	require.ErrorIs(f, writer.result(), errCaller)
	if f.a.Kind() == locks.Native {
		first.release() // Chromium departs from the spec: it grants the reader only at the next release
		reader.awaitGrant()
		return
	}
	reader.awaitGrant()
	f.expect("SS|")
}

func cancelledHolderKeepsTheLock(f *fixture) {
	for _, opts := range []locks.Options{exclusive, ifFree, steal} {
		holder, waiter := f.request(f.a, opts).awaitGrant(), f.request(f.b, exclusive)
		holder.cancel(errCaller)
		require.ErrorIs(f, holder.awaitCancel(), errCaller)
		f.expect("X|X")
		require.False(f, waiter.ran())
		holder.release()
		waiter.release()
	}
}

func cancellationRacingAGrantLeaksNothing(f *fixture) {
	for range 20 {
		holder, waiter := f.request(f.a, exclusive).awaitGrant(), f.request(f.b, exclusive)
		holder.finish()
		runtime.Gosched()
		waiter.cancel(errCaller)
		if err := waiter.result(); waiter.ran() {
			require.NoError(f, err)
		} else {
			require.ErrorIs(f, err, errCaller)
		}
		require.NoError(f, holder.result())
		require.NoError(f, f.c.Request(f.ctx, f.name, ifFree, nothing))
	}
}

func stealIsReportedWithTheFunctionsError(f *fixture) {
	robbed := func(result func(context.Context) error) error {
		return f.a.Request(f.ctx, f.name, exclusive, func(ctx context.Context, _ locks.Lock) error {
			assert.NoError(f, f.b.Request(f.ctx, f.name, steal, nothing))
			<-ctx.Done()
			return result(ctx)
		})
	}
	err := robbed(func(context.Context) error { return errJob })
	require.ErrorIs(f, err, locks.ErrStolen)
	require.ErrorIs(f, err, errJob)

	err = robbed(context.Context.Err)
	require.ErrorIs(f, err, locks.ErrStolen)
	require.NotErrorIs(f, err, context.Canceled, "nobody cancelled the request")
}

// within requests the fixture's lock while already holding it.
func (f *fixture) within(outer, inner locks.Options, fn func(context.Context, locks.Lock) error) (innerErr, outerErr error) {
	outerErr = f.a.Request(f.ctx, f.name, outer, func(ctx context.Context, _ locks.Lock) error {
		// Another name in between must not hide the outer hold.
		innerErr = f.a.Request(ctx, f.name+"2", exclusive, func(ctx context.Context, _ locks.Lock) error {
			return f.a.Request(ctx, f.name, inner, fn)
		})
		return nil
	})
	return innerErr, outerErr
}

func waitingOnItselfIsADeadlock(f *fixture) {
	for _, pair := range [][2]locks.Options{{exclusive, exclusive}, {exclusive, shared}, {shared, exclusive}} {
		inner, outer := f.within(pair[0], pair[1], f.mustNotRun)
		require.ErrorIs(f, inner, locks.ErrDeadlock)
		require.ErrorContains(f, inner, f.name)
		require.NoError(f, outer)
	}
	err := f.a.Request(f.ctx, f.name, shared, func(ctx context.Context, _ locks.Lock) error {
		f.request(f.b, exclusive) // a second reader would queue behind this writer
		return f.a.Request(ctx, f.name, shared, f.mustNotRun)
	})
	require.ErrorIs(f, err, locks.ErrDeadlock)
}

func nestingThatCannotDeadlockWorks(f *fixture) {
	inner, _ := f.within(shared, shared, func(context.Context, locks.Lock) error { return errJob })
	require.Equal(f, errJob, inner)
	inner, _ = f.within(exclusive, ifFree, f.mustNotRun)
	require.ErrorIs(f, inner, locks.ErrBusy)

	var kept context.Context
	require.NoError(f, f.a.Request(f.ctx, f.name, exclusive, func(ctx context.Context, _ locks.Lock) error {
		kept = context.WithoutCancel(ctx)
		return nil
	}))
	require.NoError(f, f.a.Request(kept, f.name, exclusive, nothing), "the outer hold is over")
}
