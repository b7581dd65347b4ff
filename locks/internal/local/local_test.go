//go:build !js

package local

import (
	"context"
	"errors"
	"flag"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tabonce/tabonce/locks"
	"github.com/tabonce/tabonce/locks/internal/wire"
	"github.com/tabonce/tabonce/locks/lockstest"
)

var seeds = flag.Uint64("seeds", 100, "how many seeds to simulate")

func TestBehaviour(t *testing.T) {
	lockstest.Run(t, func(*testing.T) func() *locks.Manager {
		p := newProfile()
		return func() *locks.Manager { return locks.New(p.tab().Client) }
	})
}

// A userRequest is a request whose callback runs from its grant until it is released.
type userRequest struct {
	locks.Ask
	locks.Ticket
	tab                        *tab
	granted, running, released bool
	exposed                    bool // to a steal
	err                        error
	token, floor               uint64 // its own, and the highest that had been granted when it was asked for
}

// A checker checks, at each grant, that no callback that conflicts with it is running.
type checker struct {
	*testing.T
	*profile
	mu       sync.Mutex
	requests []*userRequest
	token    uint64
}

func run(t *testing.T, test func(*checker)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		s := &checker{T: t, profile: newProfile()}
		test(s)
		for _, tab := range s.tabs {
			tab.Suspend()
		}
	})
}

func (s *checker) ask(tab *tab, ask locks.Ask) *userRequest {
	c := &userRequest{Ask: ask, tab: tab}
	s.mu.Lock()
	for _, other := range s.requests {
		if other.Name == ask.Name && !other.released {
			other.exposed, c.exposed = other.exposed || ask.Steal, c.exposed || other.Steal
		}
	}
	s.requests, c.floor = append(s.requests, c), s.token
	s.mu.Unlock()
	c.Ticket = tab.Enqueue(ask, func(e locks.Event) { s.record(c, e) })
	return c
}

func (s *checker) record(c *userRequest, e locks.Event) {
	s.mu.Lock()
	defer s.mu.Unlock()
	assert.False(s, c.released, "an event came after Released")
	switch e.Type {
	case locks.Granted:
		for _, other := range s.requests {
			conflict := other.Name == c.Name && (other.Mode == locks.Exclusive || c.Mode == locks.Exclusive)
			assert.False(s, other.running && conflict && !other.exposed && !c.exposed, "two callbacks ran together")
		}
		assert.Greater(s, e.Token, c.floor)
		c.granted, c.running, c.token, s.token = true, true, e.Token, max(s.token, e.Token)
	case locks.Ended:
		c.err = e.Err
	case locks.Released:
		c.released = true
	case locks.Doubted:
	}
}

func (s *checker) release(c *userRequest) {
	s.mu.Lock()
	c.running = false
	s.mu.Unlock()
	c.Release()
}

// stop ends a tab's callbacks, as a crash or leaving the page does.
func (s *checker) stop(tab *tab) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, c := range s.requests {
		c.running = c.running && c.tab != tab
	}
}

func (s *checker) crash(tab *tab) {
	tab.pause(true)
	s.stop(tab)
	tab.mu.Lock()
	tab.session = nil // which stops its timers
	tab.mu.Unlock()
	tab.CloseLifeline()
}

func (s *checker) filter(keep func(*userRequest) bool) []*userRequest {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(s.requests), func(c *userRequest) bool { return !keep(c) })
}

func TestRandomFaultsMakeNoSecondHolderAndStrandNoWaiter(t *testing.T) {
	play := func(seed uint64) bool {
		return t.Run(strconv.FormatUint(seed, 10), func(t *testing.T) { run(t, func(s *checker) { s.play(rand.New(rand.NewPCG(seed, 0))) }) })
	}
	// These reach rare orders of deletions, freezes and a full disk.
	for _, seed := range []uint64{171, 1637, 5283} {
		play(seed)
	}
	for seed := uint64(1); seed <= *seeds; seed++ {
		if !play(seed) {
			break
		}
	}
}

func (s *checker) play(random *rand.Rand) {
	tabs := []*tab{s.tab(), s.tab(), s.tab(), s.tab()}
	tabs[0].worker = true
	names := []string{"a", strings.Repeat("long enough to cause compactions ", 100)}
	steals := random.IntN(2) == 0
	for range 200 {
		synctest.Sleep(time.Duration(random.Int64N(int64([]time.Duration{1, 3 * time.Millisecond, time.Second}[random.IntN(3)]))))
		i := random.IntN(len(tabs))
		tab := tabs[i]
		open := s.filter(func(c *userRequest) bool { return c.tab == tab && !c.released })
		switch roll := random.IntN(40); {
		case tab.paused && roll < 20:
			tab.SetFrozen(false)
			tab.pause(false)
		case roll == 39:
			s.crash(tab)
			tabs[i] = s.tab()
		case tab.paused:
		case roll == 0:
			if tab.SetFrozen(random.IntN(2) == 0); len(open) > 0 {
				s.release(open[0])
			}
			tab.pause(true)
		case roll == 1:
			s.deleteLog()
		case roll == 2:
			s.locked(func() { s.full, s.loseMessages = random.IntN(3) == 0, random.IntN(3) == 0 })
		case roll == 3:
			s.stop(tab)
			tab.SuspendWhenIdle()
			tab.Suspend()
			tab.Resume()
		case roll < 7:
			tab.Query(func(locks.Snapshot, error) {})
		case len(open) > random.IntN(4):
			s.release(open[random.IntN(len(open))])
		default:
			ask := locks.Ask{Name: names[random.IntN(2)]}
			if ask.Steal = steals && random.IntN(12) == 0; !ask.Steal {
				ask.Mode, ask.IfAvailable = locks.Mode(random.IntN(3)/2), random.IntN(6) == 0
			}
			s.ask(tab, ask)
		}
	}
	s.drain(tabs)
}

func (s *checker) drain(tabs []*tab) {
	s.locked(func() { s.full = false })
	for _, tab := range tabs {
		tab.SetFrozen(false)
		tab.pause(false)
	}
	for began := time.Now(); ; synctest.Sleep(time.Second) {
		open := s.filter(func(c *userRequest) bool { return !c.released && slices.Contains(tabs, c.tab) })
		if len(open) == 0 {
			break
		}
		require.Less(s, time.Since(began), 3*time.Minute, "a request never ended")
		for _, c := range s.filter(func(c *userRequest) bool { return slices.Contains(open, c) && (c.granted || c.err != nil) }) {
			s.release(c)
		}
	}
	ctx, cancel := context.WithTimeout(s.Context(), time.Minute)
	defer cancel()
	snapshot, err := locks.New(tabs[0].Client).Query(ctx)
	require.NoError(s, err, "%+v", tabs[0].session)
	assert.Zero(s, snapshot)
	for _, c := range s.requests {
		assert.False(s, errors.Is(c.err, locks.ErrLost) && !strings.Contains(c.err.Error(), "page was left"), "%v", c.err)
	}
}

func TestEachCrashInALineOfHoldersIsNoticedAtOnce(t *testing.T) {
	run(t, func(s *checker) {
		var line []*userRequest
		for range 4 {
			line = append(line, s.ask(s.tab(), locks.Ask{Name: "job"}))
			synctest.Sleep(20 * time.Millisecond)
		}
		synctest.Sleep(time.Minute)
		for i, c := range line[:3] {
			s.crash(c.tab)
			synctest.Sleep(10 * time.Millisecond)
			require.True(s, line[i+1].granted)
		}
		s.crash(line[3].tab)
		free := s.ask(s.tab(), locks.Ask{Name: "job", IfAvailable: true})
		synctest.Sleep(20 * time.Millisecond)
		assert.True(s, free.granted, free.err)
	})
}

var job = locks.Ask{Name: "job"}

// askAndWait makes a request in a tab, and allows time for the answer.
func (s *checker) askAndWait(tab *tab, ask locks.Ask) *userRequest {
	defer synctest.Sleep(20 * time.Millisecond)
	return s.ask(tab, ask)
}

func TestACrashIsNoticedAtOnceByATabThatWasOpenBefore(t *testing.T) {
	run(t, func(s *checker) {
		first, second, tab := s.askAndWait(s.tab(), job), s.askAndWait(s.tab(), job), s.tab()
		s.release(s.askAndWait(tab, locks.Ask{Name: "other"}))
		waiter := s.askAndWait(tab, job)
		s.release(first) // the waiter is not told that the holder has changed
		synctest.Sleep(20 * time.Millisecond)
		s.crash(second.tab)
		synctest.Sleep(20 * time.Millisecond)
		assert.True(s, waiter.granted)
	})
}

func TestAVictimLearnsOfATheftThoughTheMessageIsLostAndTheLogCompacted(t *testing.T) {
	run(t, func(s *checker) {
		victim, thief := s.askAndWait(s.tab(), job), s.tab()
		s.locked(func() { s.loseMessages = true })
		s.release(s.askAndWait(thief, locks.Ask{Name: "job", Steal: true}))
		for range 3 {
			s.release(s.askAndWait(thief, locks.Ask{Name: strings.Repeat("n", 4*minLogBytes)}))
		}
		synctest.Sleep(pollEvery)
		assert.ErrorIs(s, victim.err, locks.ErrStolen)
	})
}

func TestAPageThatReleasesAsItIsFrozenStrandsNobody(t *testing.T) {
	for _, keepsOne := range []bool{false, true} {
		run(t, func(s *checker) {
			tab := s.tab()
			holders := []*userRequest{s.askAndWait(tab, locks.Ask{Name: "first"}), s.askAndWait(tab, job)}
			s.askAndWait(s.tab(), locks.Ask{Name: "taken"})
			s.askAndWait(tab, locks.Ask{Name: map[bool]string{false: "taken", true: "kept"}[keepsOne]})
			waiter := s.askAndWait(s.tab(), job)
			tab.SetFrozen(true)
			tab.pause(true)
			for _, holder := range holders {
				s.release(holder)
			}
			synctest.Sleep(pollEvery)
			assert.True(s, waiter.granted)
		})
	}
}

func TestAPageThatIsLeftMakesWayBeforeAnyProbeEnds(t *testing.T) {
	run(t, func(s *checker) {
		holder, waiter := s.askAndWait(s.tab(), job), s.askAndWait(s.tab(), job)
		s.stop(holder.tab)
		holder.tab.Suspend()
		synctest.Sleep(2 * time.Millisecond) // enough for a message and a transaction
		assert.True(s, waiter.granted)
	})
}

func TestAWorkerIsProbedOnlyWhenItAnswersNoPing(t *testing.T) {
	run(t, func(s *checker) {
		worker := s.tab()
		worker.worker = true
		s.askAndWait(worker, job)
		waiter := s.askAndWait(s.tab(), job)
		busy := s.askAndWait(waiter.tab, locks.Ask{Name: "job", IfAvailable: true})
		require.ErrorIs(s, busy.err, locks.ErrBusy)
		synctest.Sleep(time.Minute)
		s.locked(func() { assert.Zero(s, s.probes) })
		s.crash(worker)
		synctest.Sleep(pollEvery + time.Second)
		assert.True(s, waiter.granted)
	})
}

func TestATabThatHasReadASnapshotDoesNotWriteAnother(t *testing.T) {
	run(t, func(s *checker) {
		tabs := []*tab{s.tab(), s.tab(), s.tab(), s.tab(), s.tab(), s.tab(), s.tab(), s.tab()}
		name := strings.Repeat("n", minLogBytes/20)
		for i := range 200 { // ten logs' worth
			s.release(s.askAndWait(tabs[i%len(tabs)], locks.Ask{Name: name}))
		}
		synctest.Sleep(time.Second)
		// A few tabs find the log too long before they see the first one's snapshot.
		s.locked(func() { assert.Less(s, s.snapshots, 10*4) })
	})
}

func TestDeadTabsAreSweptButNotWhileTabsAreStarting(t *testing.T) {
	run(t, func(s *checker) {
		const tabs = 8
		for range tabs {
			s.crash(s.askAndWait(s.tab(), locks.Ask{Name: "shared", Mode: locks.Shared}).tab)
		}
		for i := range tabs {
			s.ask(s.tab(), locks.Ask{Name: strconv.Itoa(i)})
		}
		synctest.Sleep(maxSweepDelay / 4)
		s.locked(func() { assert.Zero(s, s.probes) })
		synctest.Sleep(maxSweepDelay)
		s.locked(func() { assert.Len(s, s.roster, tabs) })
	})
}

func TestATabThatNeverStopsWritingNoticesACrash(t *testing.T) {
	run(t, func(s *checker) {
		holder, waiter := s.askAndWait(s.tab(), job), s.askAndWait(s.tab(), job)
		keepWriting := func(d time.Duration) {
			for range d / (time.Millisecond / 2) {
				waiter.tab.Enqueue(locks.Ask{Name: "other"}, func(locks.Event) {}).Release()
				synctest.Sleep(time.Millisecond / 2)
			}
		}
		keepWriting(2*pollEvery + time.Second)
		s.crash(holder.tab)
		keepWriting(20 * time.Millisecond)
		assert.True(s, waiter.granted)
	})
}

func TestAGrantFromADeletedLogIsIgnored(t *testing.T) {
	run(t, func(s *checker) {
		s.askAndWait(s.tab(), job)
		waiter := s.askAndWait(s.tab(), job)
		stale := message{kind: grantMessage, generation: waiter.tab.session.generation, id: waiter.tab.lastID, token: 1}.encode()
		s.deleteLog()
		synctest.Sleep(time.Second)
		waiter.tab.Receive(stale)
		synctest.Sleep(time.Second)
		assert.False(s, waiter.granted)
	})
}

func TestAWaiterIsToldThatAReleaseCannotBeWritten(t *testing.T) {
	run(t, func(s *checker) {
		holder := s.askAndWait(s.tab(), job)
		leader, waiter := s.askAndWait(holder.tab, locks.Ask{Name: "leader"}), s.askAndWait(s.tab(), job)
		s.locked(func() { s.full = true })
		s.release(holder)
		synctest.Sleep(time.Second)
		require.ErrorIs(s, waiter.err, errFull)
		s.locked(func() { s.full = false })
		synctest.Sleep(pollEvery)
		assert.True(s, holder.released && leader.err == nil)
	})
}

func TestAHolderThatMeetsTheOtherFallbackGoesOnAfterwards(t *testing.T) {
	run(t, func(s *checker) {
		tab, other := s.askAndWait(s.tab(), job).tab, s.tab()
		other.OpenLifeline("on the arbiter")
		other.Register("store scope", func(map[string]string, error) {})
		s.deleteLog()
		refused := s.ask(s.tab(), job)
		synctest.Sleep(time.Second)
		require.ErrorIs(s, refused.err, wire.ErrOtherFallback)
		other.CloseLifeline()
		free := s.ask(tab, locks.Ask{Name: "free"})
		synctest.Sleep(2 * pollEvery)
		assert.True(s, free.granted, free.err)
	})
}

func TestIfAvailableFailsWhileAHolderCannotDeclare(t *testing.T) {
	run(t, func(s *checker) {
		holder := s.askAndWait(s.tab(), job)
		synctest.Sleep(maxSweepDelay) // a sweep would register the holder again
		s.locked(func() { s.roster[holder.tab.id] = wire.LocalPlace + "an older generation" })
		immediate := s.ask(s.tab(), locks.Ask{Name: "free", IfAvailable: true})
		synctest.Sleep(3 * time.Second)
		assert.ErrorIs(s, immediate.err, locks.ErrUnavailable)
	})
}

func TestACycleCostsTheSameBesideTenTimesTheRequests(t *testing.T) {
	cost := func(others int) (transactions, bytes int) {
		run(t, func(s *checker) {
			crowd, tabs := s.tab(), make([]*tab, 8)
			for i := range tabs {
				tabs[i] = s.tab()
			}
			for i := range others {
				crowd.Enqueue(locks.Ask{Name: strconv.Itoa(i % (others / 2))}, func(locks.Event) {})
			}
			synctest.Sleep(time.Second)
			require.Less(s, s.transactions, 10, "all that is ready shares a transaction")
			for _, tab := range tabs {
				s.ask(tab, locks.Ask{Name: "to catch up"})
			}
			synctest.Sleep(time.Second)
			s.locked(func() { s.transactions, s.bytes = 0, 0 })
			for i := range 2000 {
				ticket := tabs[i%len(tabs)].Enqueue(locks.Ask{Name: "job"}, func(locks.Event) {})
				synctest.Sleep(time.Millisecond)
				ticket.Release()
				synctest.Sleep(time.Millisecond)
			}
			transactions, bytes = s.transactions, s.bytes
			assert.Less(s, len(s.log), 4000, "the log is compacted")
		})
		return transactions, bytes
	}
	transactions, bytes := cost(100)
	tenfoldTransactions, tenfoldBytes := cost(1000)
	assert.InEpsilon(t, transactions, tenfoldTransactions, 0.01)
	assert.Less(t, tenfoldBytes, 2*bytes)
}

// The bytes are spelt out, so that no change to the encoder can move them.
func TestFormatOneStaysReadableAndANewerOneIsRefused(t *testing.T) {
	run(t, func(s *checker) {
		owner := s.tab()
		owner.OpenLifeline("T")
		s.log[1], s.lastKey = []byte("\x01\x01"+"\x01\x00\x00\x07"+"\x06\x01T\x01\x00\x03job\x01a\x07"+"\x02\x01T\x02\x01\x03job\x01b\x00"), 1
		m := locks.New(s.tab().Client)
		snapshot, err := m.Query(s.Context())
		require.NoError(s, err)
		assert.Equal(s, locks.Snapshot{
			Held:    []locks.Info{{Name: "job", ClientID: "a"}},
			Pending: []locks.Info{{Name: "job", Mode: locks.Shared, ClientID: "b"}},
		}, snapshot)

		s.locked(func() { s.log[s.lastKey+1], s.log[s.lastKey+2], s.lastKey = encode(0, nil), []byte{2}, s.lastKey+2 })
		_, err = m.Query(s.Context())
		assert.ErrorIs(s, err, errNewer)
	})
}
