//go:build !js

package remote_test

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"reflect"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tabonce/tabonce/locks"
	"github.com/tabonce/tabonce/locks/internal/test/testbed"
	"github.com/tabonce/tabonce/locks/remote"
	"github.com/tabonce/tabonce/locks/server/arbiter"
)

var (
	firstSeed = flag.Uint64("seed", 1, "the simulation's first seed")
	seeds     = flag.Uint64("seeds", 200, "how many seeds to simulate")
)

const (
	simSteps     = 150
	simRetention = time.Hour
)

var simNames = []string{"a", "b"}

// TestSimulation plays random calls and faults on real clients and arbiters.
// A seed fixes the random choices, but not Go's scheduler nor the clients' jitter, so a
// failure may take a few runs to come back.
func TestSimulation(t *testing.T) {
	for seed := *firstSeed; seed < *firstSeed+*seeds && !t.Failed(); seed++ {
		t.Run(strconv.FormatUint(seed, 10), func(t *testing.T) {
			s := newSim(seed)
			defer func() {
				if t.Failed() {
					t.Logf("%s\nrerun: go test ./locks/remote -run Simulation -seed %d -seeds 1 -count 20", s.story.String(), seed)
				}
			}()
			testbed.RunReplicas(t, len(s.stopped), arbiter.Config{Retention: simRetention}, s.play)
			s.checkEvents(t)
			s.checkOneHolder(t)
			s.checkWarnings(t)
			s.checkTokens(t)
			// A power cut may bring back a released lock until its tab resumes, and
			// another store puts waiters in another order: safe, but not in the spec.
			if !s.lostPower && !s.changedStore {
				s.checkAgainstSpec(t)
			}
		})
	}
}

// A sim is one run. Only its own goroutine acts, and only when all others wait.
type sim struct {
	*testbed.Cluster
	*rand.Rand
	history
	tabs    [4]*simTab
	opened  int
	repairs []repair // soonest first

	// With protect set, tab 0 meets only faults that a holder must survive, and one
	// at a time.
	protect bool
	calm    time.Time

	profile   *testbed.Profile
	lifelines int // the first so many tabs have one

	storeFaults, changedStore bool
	otherDisk                 *testbed.Disk // keeps what it had between its turns

	powerCuts                          bool
	disk                               testbed.Faults // when it is working
	stopped                            []bool         // for each replica
	diskFault, lostPower, setClockBack bool
}

type repair struct {
	due time.Time
	do  func()
}

func newSim(seed uint64) *sim {
	s := &sim{Rand: rand.New(rand.NewPCG(seed, 0))}
	s.stopped = make([]bool, pick(s, 1, 1, 2, 3))
	s.protect, s.disk.NoHints = s.chance(2), s.chance(2)
	s.lifelines = pick(s, 0, 3, 4, 4)
	s.storeFaults = s.lifelines == len(s.tabs) && s.chance(2) // a timed lease is only as good as its store
	// In a scope with both kinds of tab, a power cut can bring back a lease whose lifeline is off
	// the roster. The browser then changes scope, and tabs with no lifeline do not follow.
	s.powerCuts = len(s.stopped) == 1 && s.lifelines%len(s.tabs) == 0 && s.chance(2)
	return s
}

func pick[T any](s *sim, choices ...T) T { return choices[s.IntN(len(choices))] }

func (s *sim) chance(oneIn int) bool { return s.IntN(oneIn) == 0 }

func (s *sim) upTo(most time.Duration) time.Duration { return time.Duration(s.Int64N(int64(most))) + 1 }

func (s *sim) play(b *testbed.Cluster) {
	s.Cluster, s.start = b, time.Now()
	s.profile, s.otherDisk = b.Profile(), testbed.NewDisk(true)
	s.profile.LoseWakes = s.chance(3)
	s.note("replicas=%d protect=%v lifelines=%d loseWakes=%v %+v", len(s.stopped), s.protect, s.lifelines, s.profile.LoseWakes, s.disk)
	s.Disk.Set(s.disk)
	for i := range s.tabs {
		s.open(i)
	}
	for range simSteps {
		// Short pauses put calls and faults inside each other's round trips.
		s.advance(s.upTo(pick(s, time.Microsecond, 10*time.Millisecond, 100*time.Millisecond, time.Second, lease/3)))
		if i := s.IntN(len(s.tabs)); s.chance(5) {
			s.injectFault(i)
		} else if !s.tabs[i].frozen {
			s.work(s.tabs[i])
		}
	}
	s.drain()
	s.checkNothingIsLeft()
}

func (s *sim) open(i int) {
	tab := &simTab{name: fmt.Sprint("tab", s.opened), protected: s.protect && i == 0}
	// Looking around after each outage narrows down what may have happened in it.
	cfg := remote.Config{OnState: func(state remote.State) {
		if state == remote.Connected {
			s.query(tab)
		}
	}}
	if i < s.lifelines {
		tab.Tab = s.profile.TabWith(cfg)
	} else {
		tab.Tab = s.TabWith(cfg)
	}
	tab.Delay = s.upTo(pick(s, time.Millisecond, 40*time.Millisecond))
	s.opened++
	s.watch(tab)
	s.tabs[i] = tab
}

func (s *sim) after(d time.Duration, do func()) {
	s.repairs = append(s.repairs, repair{time.Now().Add(d), do})
	slices.SortStableFunc(s.repairs, func(a, b repair) int { return a.due.Compare(b.due) })
}

func (s *sim) advance(d time.Duration) {
	s.locked(func() {}) // shows the race detector that this goroutine's turn is over
	end := time.Now().Add(d)
	for len(s.repairs) > 0 && !s.repairs[0].due.After(end) {
		next := s.repairs[0]
		s.repairs = s.repairs[1:]
		s.Pass(time.Until(next.due))
		next.do()
	}
	s.Pass(time.Until(end))
}

func (s *sim) work(tab *simTab) {
	open := s.unreleased(tab)
	answered := slices.DeleteFunc(slices.Clone(open), (*request).waits)
	switch {
	case s.chance(6):
		s.query(tab)
	case len(answered) > 0 && s.chance(2):
		s.release(pick(s, answered...))
	case len(open) >= 3 || len(open) > 0 && s.chance(10):
		s.release(pick(s, open...))
	default:
		ask := locks.Ask{Name: pick(s, simNames...)}
		if ask.Steal = s.chance(12); !ask.Steal {
			ask.Mode, ask.IfAvailable = pick(s, locks.Exclusive, locks.Exclusive, locks.Shared), s.chance(6)
		}
		s.ask(tab, ask)
	}
}

// drain mends every fault, and releases each lock as it is granted.
func (s *sim) drain() {
	for len(s.repairs) > 0 {
		s.advance(time.Until(s.repairs[0].due))
	}
	s.note("all is mended")
	for deadline, busy := time.Now().Add(10*lease), true; busy; s.advance(lease / 10) {
		require.True(s, time.Now().Before(deadline), "a request never settled")
		if tab := s.tabs[0]; s.lifelines == 3 && len(s.unreleased(tab)) == 0 {
			s.query(tab) // only a tab with a lifeline can find another gone
		}
		busy = false
		for _, r := range s.requests {
			if !r.tab.crashed && !r.waits() && !r.releasing.happened() {
				s.release(r)
			}
			busy = busy || !r.tab.crashed && !r.released.happened()
		}
	}
}

func (s *sim) checkNothingIsLeft() {
	for _, tab := range s.tabs {
		tab.Socket().Cut() // an idle tab has no cause to notice that it is half open
	}
	s.advance(lease)
	for _, tab := range s.tabs {
		s.query(tab)
	}
	s.advance(2 * lease)
	for _, tab := range s.tabs {
		assert.Zero(s, tab.Snapshot(), "requests are left in the arbiter")
		assert.Zero(s, tab.Client.Tickets(), "tickets are left in %s", tab.name)
		tab.Client.Close()
	}
	s.advance(2 * lease)
	left := len(s.Disk.Logs()) // too long to print
	assert.True(s, left == 0 || s.profile.Scope() != testbed.Scope, "the scope is left in the store")
	assert.True(s, s.profile.Scope() == testbed.Scope || s.changedStore, "the browser took itself for a copy")
	for i := range s.stopped {
		assert.Zero(s, s.Arbiter(i).Stats().Connections, "connections are left")
		assert.Zero(s, reflect.ValueOf(s.Arbiter(i)).Elem().FieldByName("scopes").Len(), "the scope is left in a cache")
		require.NoError(s, s.Arbiter(i).Ready(s.Context()))
	}
	// A replica need not hear that another has ended a lease.
	s.advance(2 * simRetention)
	for i := range s.stopped {
		assert.Zero(s, s.Arbiter(i).Stats().Leases, "leases are left counted")
	}
}
