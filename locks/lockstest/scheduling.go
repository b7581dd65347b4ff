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

func waitersAreGrantedInOrder(s *scene) {
	var line []*call
	for _, tab := range []*locks.Manager{s.a, s.c, s.b, s.a, s.b, s.c} {
		line = append(line, s.ask(tab, exclusive))
	}
	for i, head := range line {
		head.holds()
		s.expect("X|" + strings.Repeat("X", len(line)-i-1))
		for _, later := range line[i+1:] {
			require.False(s, later.ran())
		}
		head.release()
	}
	s.expect("|")
}

func oneTabWaitsForItself(s *scene) {
	first, second := s.ask(s.a, exclusive).holds(), s.ask(s.a, exclusive)
	s.expect("X|X")
	require.False(s, second.ran())
	first.release()
	second.release()
}

func namesDoNotBlockEachOther(s *scene) {
	s.ask(s.a, exclusive).holds()
	s.ask(s.b, exclusive)
	s.askFor(s.name+"2", s.b, exclusive).release()
	s.expect("X|X")
}

func readersShareAndWritersWait(s *scene) {
	first, second := s.ask(s.a, shared).holds(), s.ask(s.b, shared).holds()
	assert.Equal(s, locks.Shared, first.lock.Mode)
	writer := s.ask(s.c, exclusive)
	s.expect("SS|X")
	first.release()
	s.expect("S|X")
	require.False(s, writer.ran())
	second.release()
	assert.Equal(s, locks.Exclusive, writer.holds().lock.Mode)
}

func readersDoNotOvertakeAWriter(s *scene) {
	reader, writer := s.ask(s.a, shared), s.ask(s.b, exclusive)
	second, third := s.ask(s.c, shared), s.ask(s.a, shared)
	lastWriter, lastReader := s.ask(s.b, exclusive), s.ask(s.c, shared)
	s.expect("S|XSSXS")
	reader.release()
	s.expect("X|SSXS")
	writer.release()
	s.expect("SS|XS")
	third.release()
	second.release()
	s.expect("X|S")
	lastWriter.release()
	lastReader.release()
}

func ifAvailableIsBusyExactlyWhenItWouldWait(s *scene) {
	busy := func(tab *locks.Manager, opts locks.Options) {
		s.Helper()
		require.ErrorIs(s, tab.Request(s.ctx, s.name, opts, s.forbidden), locks.ErrBusy)
	}
	holder := s.ask(s.a, ifFree).holds()
	busy(s.a, ifFree)
	busy(s.b, ifFree)
	busy(s.b, ifShareable)
	s.expect("X|")
	holder.release()

	s.ask(s.a, ifShareable).holds()
	s.ask(s.b, ifShareable).release()
	busy(s.b, ifFree)
	s.ask(s.c, exclusive)
	busy(s.b, ifShareable)
	s.expect("S|X")
}

func stealDisplacesHoldersAndKeepsWaiters(s *scene) {
	victims := []*call{s.ask(s.a, shared).holds(), s.ask(s.b, shared).holds()}
	writer, reader := s.ask(s.b, exclusive), s.ask(s.a, shared)
	thief := s.ask(s.c, steal).holds() // while the victims' functions still run
	s.expect("X|XS")
	for _, victim := range victims {
		require.ErrorIs(s, victim.interruption(), locks.ErrStolen)
		require.ErrorIs(s, victim.result(), locks.ErrStolen, "though its function returned nil")
	}
	s.expect("X|XS")
	require.False(s, writer.ran())
	thief.release()
	writer.release()
	reader.release()
}

func stealTakesAFreeLock(s *scene) {
	thief := s.ask(s.a, steal).holds()
	s.expect("X|")
	thief.release()
	s.expect("|")
}

func aThiefCanBeRobbed(s *scene) {
	first := s.ask(s.a, exclusive).holds()
	second := s.ask(s.a, steal).holds()
	third := s.ask(s.b, steal).holds()
	waiter := s.ask(s.c, exclusive)
	third.release()
	waiter.release() // with both victims still running
	for _, victim := range []*call{first, second} {
		require.ErrorIs(s, victim.interruption(), locks.ErrStolen)
		require.ErrorIs(s, victim.result(), locks.ErrStolen)
	}
}

func contendingTabsNeverOverlap(s *scene) {
	const rounds = 20
	var readers, writers, writes atomic.Int32
	use := func(_ context.Context, lock locks.Lock) error {
		if lock.Mode == locks.Shared {
			readers.Add(1)
			defer readers.Add(-1)
			runtime.Gosched()
			assert.Zero(s, writers.Load())
			return nil
		}
		assert.EqualValues(s, 1, writers.Add(1))
		defer writers.Add(-1)
		seen := writes.Load()
		_, err := s.a.Query(s.ctx) // leaves time for a wrong grant to arrive
		assert.Zero(s, readers.Load())
		writes.Store(seen + 1)
		return err
	}
	var callers sync.WaitGroup
	for _, tab := range []*locks.Manager{s.a, s.b, s.c} {
		for _, opts := range []locks.Options{exclusive, shared} {
			callers.Go(func() {
				for range rounds {
					assert.NoError(s, tab.Request(s.ctx, s.name, opts, use))
				}
			})
		}
	}
	callers.Wait()
	assert.EqualValues(s, 3*rounds, writes.Load())
	s.expect("|")
}

func tokensGrow(s *scene) {
	first := s.ask(s.a, exclusive)
	first.release()
	reader, other := s.ask(s.b, shared).holds(), s.ask(s.c, shared).holds()
	waiter := s.ask(s.b, exclusive)
	thief := s.ask(s.a, steal)
	thief.release()

	var last uint64
	for _, c := range []*call{first, reader, other, thief, waiter.holds()} {
		if s.a.Kind() == locks.Native {
			assert.Zero(s, c.lock.Token)
			continue
		}
		assert.Greater(s, c.lock.Token, last)
		assert.Less(s, c.lock.Token, uint64(1<<53), "a JavaScript number must hold it")
		last = c.lock.Token
	}
}
