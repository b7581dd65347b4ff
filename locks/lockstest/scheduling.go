package lockstest

import (
	"context"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tabonce/tabonce/locks"
)

func waitersAreGrantedInOrder(f *fixture) {
	var queue []*request
	for _, tab := range []*locks.Manager{f.a, f.c, f.b, f.a, f.b, f.c} {
		queue = append(queue, f.request(tab, exclusive))
	}
	for i, head := range queue {
		head.awaitGrant()
		f.expect("X|" + strings.Repeat("X", len(queue)-i-1))
		for _, later := range queue[i+1:] {
			require.False(f, later.ran())
		}
		head.release()
	}
	f.expect("|")
}

func requestsOfOneTabExcludeEachOther(f *fixture) {
	first, second := f.request(f.a, exclusive).awaitGrant(), f.request(f.a, exclusive)
	f.expect("X|X")
	require.False(f, second.ran())
	first.release()
	second.release()
}

func namesDoNotBlockEachOther(f *fixture) {
	f.request(f.a, exclusive).awaitGrant()
	f.request(f.b, exclusive)
	f.requestName(f.name+"2", f.b, exclusive).release()
	f.expect("X|X")
}

func readersShareAndWritersWait(f *fixture) {
	first, second := f.request(f.a, shared).awaitGrant(), f.request(f.b, shared).awaitGrant()
	assert.Equal(f, locks.Shared, first.lock.Mode)
	writer := f.request(f.c, exclusive)
	f.expect("SS|X")
	first.release()
	f.expect("S|X")
	require.False(f, writer.ran())
	second.release()
	assert.Equal(f, locks.Exclusive, writer.awaitGrant().lock.Mode)
}

func readersDoNotOvertakeAWriter(f *fixture) {
	reader, writer := f.request(f.a, shared), f.request(f.b, exclusive)
	second, third := f.request(f.c, shared), f.request(f.a, shared)
	lastWriter, lastReader := f.request(f.b, exclusive), f.request(f.c, shared)
	f.expect("S|XSSXS")
	reader.release()
	f.expect("X|SSXS")
	writer.release()
	f.expect("SS|XS")
	third.release()
	second.release()
	f.expect("X|S")
	lastWriter.release()
	lastReader.release()
}

func ifAvailableIsBusyExactlyWhenItWouldWait(f *fixture) {
	busy := func(tab *locks.Manager, opts locks.Options) {
		f.Helper()
		require.ErrorIs(f, tab.Request(f.ctx, f.name, opts, f.mustNotRun), locks.ErrBusy)
	}
	holder := f.request(f.a, ifFree).awaitGrant()
	busy(f.a, ifFree)
	busy(f.b, ifFree)
	busy(f.b, ifShareable)
	f.expect("X|")
	holder.release()

	f.request(f.a, ifShareable).awaitGrant()
	f.request(f.b, ifShareable).release()
	busy(f.b, ifFree)
	f.request(f.c, exclusive)
	busy(f.b, ifShareable)
	f.expect("S|X")
}

func stealDisplacesHoldersAndKeepsWaiters(f *fixture) {
	victims := []*request{f.request(f.a, shared).awaitGrant(), f.request(f.b, shared).awaitGrant()}
	writer, reader := f.request(f.b, exclusive), f.request(f.a, shared)
	thief := f.request(f.c, steal).awaitGrant() // while the victims' functions still run
	f.expect("X|XS")
	for _, victim := range victims {
		require.ErrorIs(f, victim.awaitCancel(), locks.ErrStolen)
		require.ErrorIs(f, victim.result(), locks.ErrStolen, "though its function returned nil")
	}
	f.expect("X|XS")
	require.False(f, writer.ran())
	thief.release()
	writer.release()
	reader.release()
}

func stealTakesAFreeLock(f *fixture) {
	thief := f.request(f.a, steal).awaitGrant()
	f.expect("X|")
	thief.release()
	f.expect("|")
}

func aStolenLockCanBeStolenAgain(f *fixture) {
	first := f.request(f.a, exclusive).awaitGrant()
	second := f.request(f.a, steal).awaitGrant()
	third := f.request(f.b, steal).awaitGrant()
	waiter := f.request(f.c, exclusive)
	third.release()
	waiter.release() // with both victims still running
	for _, victim := range []*request{first, second} {
		require.ErrorIs(f, victim.awaitCancel(), locks.ErrStolen)
		require.ErrorIs(f, victim.result(), locks.ErrStolen)
	}
}

func contendingTabsNeverOverlap(f *fixture) {
	const rounds = 20
	var readers, writers, writes atomic.Int32
	use := func(_ context.Context, lock locks.Lock) error {
		if lock.Mode == locks.Shared {
			readers.Add(1)
			defer readers.Add(-1)
			runtime.Gosched()
			assert.Zero(f, writers.Load())
			return nil
		}
		assert.EqualValues(f, 1, writers.Add(1))
		defer writers.Add(-1)
		seen := writes.Load()
		_, err := f.a.Query(f.ctx) // leaves time for a wrong grant to arrive
		assert.Zero(f, readers.Load())
		writes.Store(seen + 1)
		return err
	}
	var callers sync.WaitGroup
	for _, tab := range []*locks.Manager{f.a, f.b, f.c} {
		for _, opts := range []locks.Options{exclusive, shared} {
			callers.Go(func() {
				for range rounds {
					assert.NoError(f, tab.Request(f.ctx, f.name, opts, use))
				}
			})
		}
	}
	callers.Wait()
	assert.EqualValues(f, 3*rounds, writes.Load())
	f.expect("|")
}

func tokensGrow(f *fixture) {
	first := f.request(f.a, exclusive)
	first.release()
	reader, other := f.request(f.b, shared).awaitGrant(), f.request(f.c, shared).awaitGrant()
	waiter := f.request(f.b, exclusive)
	thief := f.request(f.a, steal)
	thief.release()

	var last uint64
	for _, r := range []*request{first, reader, other, thief, waiter.awaitGrant()} {
		if f.a.Kind() == locks.Native {
			assert.Zero(f, r.lock.Token)
			continue
		}
		assert.Greater(f, r.lock.Token, last)
		assert.Less(f, r.lock.Token, uint64(1<<53), "a JavaScript number must hold it")
		last = r.lock.Token
	}
}
