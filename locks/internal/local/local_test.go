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

func pass(d time.Duration) {
	time.Sleep(d)
	synctest.Wait()
}

// A claim is a request whose callback runs from its grant until it is released.
type claim struct {
	locks.Ask
	locks.Ticket
	tab                        *tab
	granted, running, released bool
	exposed                    bool // to a steal
	err                        error
	token, floor               uint64 // its own, and the highest that had been granted when it was asked for
}

// A scene checks, at each grant, that no callback that conflicts with it is running.
type scene struct {
	*testing.T
	*profile
	mu     sync.Mutex
	claims []*claim
	token  uint64
}

func run(t *testing.T, test func(*scene)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		s := &scene{T: t, profile: newProfile()}
		test(s)
		for _, tab := range s.tabs {
			tab.Suspend()
		}
	})
}

func (s *scene) ask(tab *tab, ask locks.Ask) *claim {
	c := &claim{Ask: ask, tab: tab}
	s.mu.Lock()
	for _, other := range s.claims {
		if other.Name == ask.Name && !other.released {
			other.exposed, c.exposed = other.exposed || ask.Steal, c.exposed || other.Steal
		}
	}
	s.claims, c.floor = append(s.claims, c), s.token
	s.mu.Unlock()
	c.Ticket = tab.Enqueue(ask, func(e locks.Event) { s.hear(c, e) })
	return c
}

func (s *scene) hear(c *claim, e locks.Event) {
	s.mu.Lock()
	defer s.mu.Unlock()
	assert.False(s, c.released, "an event came after Released")
	switch e.Type {
	case locks.Granted:
		for _, other := range s.claims {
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

func (s *scene) release(c *claim) {
	s.mu.Lock()
	c.running = false
	s.mu.Unlock()
	c.Release()
}

// stop ends a tab's callbacks, as a crash or leaving the page does.
func (s *scene) stop(tab *tab) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, c := range s.claims {
		c.running = c.running && c.tab != tab
	}
}

func (s *scene) crash(tab *tab) {
	tab.pause(true)
	s.stop(tab)
	tab.CloseLifeline()
}

func (s *scene) filter(keep func(*claim) bool) []*claim {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(s.claims), func(c *claim) bool { return !keep(c) })
}

func TestRandomFaultsMakeNoSecondHolderAndStrandNoWaiter(t *testing.T) {
	play := func(seed uint64) bool {
		return t.Run(strconv.FormatUint(seed, 10), func(t *testing.T) { run(t, func(s *scene) { s.play(rand.New(rand.NewPCG(seed, 0))) }) })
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

func (s *scene) play(dice *rand.Rand) {
	tabs := []*tab{s.tab(), s.tab(), s.tab(), s.tab()}
	names := []string{"a", strings.Repeat("long enough to cause compactions ", 100)}
	steals := dice.IntN(2) == 0
	for range 200 {
		pass(time.Duration(dice.Int64N(int64([]time.Duration{1, 3 * time.Millisecond, time.Second}[dice.IntN(3)]))))
		i := dice.IntN(len(tabs))
		tab := tabs[i]
		open := s.filter(func(c *claim) bool { return c.tab == tab && !c.released })
		switch roll := dice.IntN(40); {
		case tab.paused && roll < 20:
			tab.SetFrozen(false)
			tab.pause(false)
		case roll == 39:
			s.crash(tab)
			tabs[i] = s.tab()
		case tab.paused:
		case roll == 0:
			if tab.SetFrozen(dice.IntN(2) == 0); len(open) > 0 {
				s.release(open[0])
			}
			tab.pause(true)
		case roll == 1:
			s.deleteLog()
		case roll == 2:
			s.locked(func() { s.full, s.deaf = dice.IntN(3) == 0, dice.IntN(3) == 0 })
		case roll == 3:
			s.stop(tab)
			tab.SuspendWhenIdle()
			tab.Suspend()
			tab.Resume()
		case roll < 7:
			tab.Query(func(locks.Snapshot, error) {})
		case len(open) > dice.IntN(4):
			s.release(open[dice.IntN(len(open))])
		default:
			ask := locks.Ask{Name: names[dice.IntN(2)]}
			if ask.Steal = steals && dice.IntN(12) == 0; !ask.Steal {
				ask.Mode, ask.IfAvailable = locks.Mode(dice.IntN(3)/2), dice.IntN(6) == 0
			}
			s.ask(tab, ask)
		}
	}
	s.drain(tabs)
}

func (s *scene) drain(tabs []*tab) {
	s.locked(func() { s.full = false })
	for _, tab := range tabs {
		tab.SetFrozen(false)
		tab.pause(false)
	}
	for began := time.Now(); ; pass(time.Second) {
		open := s.filter(func(c *claim) bool { return !c.released && slices.Contains(tabs, c.tab) })
		if len(open) == 0 {
			break
		}
		require.Less(s, time.Since(began), 3*time.Minute, "a request never settled")
		for _, c := range s.filter(func(c *claim) bool { return slices.Contains(open, c) && (c.granted || c.err != nil) }) {
			s.release(c)
		}
	}
	ctx, cancel := context.WithTimeout(s.Context(), time.Minute)
	defer cancel()
	snapshot, err := locks.New(tabs[0].Client).Query(ctx)
	require.NoError(s, err, "%+v", tabs[0].session)
	assert.Zero(s, snapshot)
	for _, c := range s.claims {
		assert.False(s, errors.Is(c.err, locks.ErrLost) && !strings.Contains(c.err.Error(), "page was left"), "%v", c.err)
	}
}

func TestEachCrashInALineOfHoldersIsNoticedAtOnce(t *testing.T) {
	run(t, func(s *scene) {
		var line []*claim
		for range 4 {
			line = append(line, s.ask(s.tab(), locks.Ask{Name: "job"}))
			pass(20 * time.Millisecond)
		}
		pass(time.Minute)
		for i, c := range line[:3] {
			s.crash(c.tab)
			pass(10 * time.Millisecond)
			require.True(s, line[i+1].granted)
		}
		s.crash(line[3].tab)
		free := s.ask(s.tab(), locks.Ask{Name: "job", Options: locks.Options{IfAvailable: true}})
		pass(20 * time.Millisecond)
		assert.True(s, free.granted, free.err)
	})
}

var job = locks.Ask{Name: "job"}

// settled makes a request in a tab, and allows time for the answer.
func (s *scene) settled(tab *tab, ask locks.Ask) *claim {
	defer pass(20 * time.Millisecond)
	return s.ask(tab, ask)
}

func TestACrashIsNoticedAtOnceByATabThatWasOpenBefore(t *testing.T) {
	run(t, func(s *scene) {
		first, second, tab := s.settled(s.tab(), job), s.settled(s.tab(), job), s.tab()
		s.release(s.settled(tab, locks.Ask{Name: "other"}))
		waiter := s.settled(tab, job)
		s.release(first) // the waiter is not told that the holder has changed
		pass(20 * time.Millisecond)
		s.crash(second.tab)
		pass(20 * time.Millisecond)
		assert.True(s, waiter.granted)
	})
}

func TestAVictimLearnsOfATheftThoughTheMessageIsLostAndTheLogCompacted(t *testing.T) {
	run(t, func(s *scene) {
		victim, thief := s.settled(s.tab(), job), s.tab()
		s.locked(func() { s.deaf = true })
		s.release(s.settled(thief, locks.Ask{Name: "job", Options: locks.Options{Steal: true}}))
		for range 3 {
			s.release(s.settled(thief, locks.Ask{Name: strings.Repeat("n", 4*minLogBytes)}))
		}
		pass(pollEvery)
		assert.ErrorIs(s, victim.err, locks.ErrStolen)
	})
}

func TestAPageThatReleasesAsItIsFrozenStrandsNobody(t *testing.T) {
	for _, keepsOne := range []bool{false, true} {
		run(t, func(s *scene) {
			tab := s.tab()
			holders := []*claim{s.settled(tab, locks.Ask{Name: "first"}), s.settled(tab, job)}
			s.settled(s.tab(), locks.Ask{Name: "taken"})
			s.settled(tab, locks.Ask{Name: map[bool]string{false: "taken", true: "kept"}[keepsOne]})
			waiter := s.settled(s.tab(), job)
			tab.SetFrozen(true)
			tab.pause(true)
			for _, holder := range holders {
				s.release(holder)
			}
			pass(pollEvery)
			assert.True(s, waiter.granted)
		})
	}
}

func TestAGrantFromADeletedLogIsIgnored(t *testing.T) {
	run(t, func(s *scene) {
		s.settled(s.tab(), job)
		waiter := s.settled(s.tab(), job)
		stale := (&grant{waiter.tab.session.generation, waiter.tab.lastID, 1}).encode()
		s.deleteLog()
		pass(time.Second)
		waiter.tab.Receive(stale)
		pass(time.Second)
		assert.False(s, waiter.granted)
	})
}

func TestAWaiterIsToldThatAReleaseCannotBeWritten(t *testing.T) {
	run(t, func(s *scene) {
		holder := s.settled(s.tab(), job)
		leader, waiter := s.settled(holder.tab, locks.Ask{Name: "leader"}), s.settled(s.tab(), job)
		s.locked(func() { s.full = true })
		s.release(holder)
		pass(time.Second)
		require.ErrorIs(s, waiter.err, errFull)
		s.locked(func() { s.full = false })
		pass(pollEvery)
		assert.True(s, holder.released && leader.err == nil)
	})
}

func TestAHolderThatMeetsTheOtherFallbackGoesOnAfterwards(t *testing.T) {
	run(t, func(s *scene) {
		tab, other := s.settled(s.tab(), job).tab, s.tab()
		other.OpenLifeline("on the arbiter")
		other.Register("store scope", func(map[string]string, error) {})
		s.deleteLog()
		refused := s.ask(s.tab(), job)
		pass(time.Second)
		require.ErrorIs(s, refused.err, wire.ErrOtherFallback)
		other.CloseLifeline()
		free := s.ask(tab, locks.Ask{Name: "free"})
		pass(2 * pollEvery)
		assert.True(s, free.granted, free.err)
	})
}

func TestAPromptRequestFailsWhileAHolderCannotDeclare(t *testing.T) {
	run(t, func(s *scene) {
		holder := s.settled(s.tab(), job)
		s.locked(func() { s.roster[holder.tab.id] = wire.LocalPlace + "an older generation" })
		prompt := s.ask(s.tab(), locks.Ask{Name: "free", Options: locks.Options{IfAvailable: true}})
		pass(3 * time.Second)
		assert.ErrorIs(s, prompt.err, locks.ErrUnavailable)
	})
}

func TestACycleCostsTheSameBesideTenTimesTheRequests(t *testing.T) {
	cost := func(others int) (transactions, bytes int) {
		run(t, func(s *scene) {
			crowd, tabs := s.tab(), make([]*tab, 8)
			for i := range tabs {
				tabs[i] = s.tab()
			}
			for i := range others {
				crowd.Enqueue(locks.Ask{Name: strconv.Itoa(i % (others / 2))}, func(locks.Event) {})
			}
			pass(time.Second)
			require.Less(s, s.transactions, 10, "all that is ready shares a transaction")
			for _, tab := range tabs {
				s.ask(tab, locks.Ask{Name: "to catch up"})
			}
			pass(time.Second)
			s.locked(func() { s.transactions, s.bytes = 0, 0 })
			for i := range 2000 {
				ticket := tabs[i%len(tabs)].Enqueue(locks.Ask{Name: "job"}, func(locks.Event) {})
				pass(time.Millisecond)
				ticket.Release()
				pass(time.Millisecond)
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
	run(t, func(s *scene) {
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
