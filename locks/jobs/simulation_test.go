package jobs_test

import (
	"context"
	"errors"
	"flag"
	"math/rand/v2"
	"strconv"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/tabonce/tabonce/locks"
	"github.com/tabonce/tabonce/locks/jobs"
)

var (
	firstSeed = flag.Uint64("seed", 1, "the first seed of the random tests")
	seeds     = flag.Uint64("seeds", 40, "how many seeds the random tests take")
)

// A simulation has tabs that freeze, crash and reload at random, on a slow bus and store.
type simulation struct {
	*browser
	open func(*simulatedTab) // what a page does as it loads

	mu     sync.Mutex // also for the test's own notes
	random *rand.Rand
	tabs   []*simulatedTab
	opened int
	group  sync.WaitGroup
}

func simulate(t *testing.T, test func(*simulation)) {
	for seed := *firstSeed; seed < *firstSeed+*seeds; seed++ {
		t.Run("seed "+strconv.FormatUint(seed, 10), func(t *testing.T) {
			onMemory(t, func(b *browser) {
				c := &simulation{browser: b, random: rand.New(rand.NewPCG(seed, 0))}
				b.Cleanup(func() {
					c.group.Wait()
					synctest.Sleep(time.Minute)
				})
				test(c)
			})
		})
	}
}

func (c *simulation) randomInt(n int) int {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.random.IntN(n)
}

func (c *simulation) upTo(ms int) time.Duration {
	return time.Duration(c.randomInt(ms)) * time.Millisecond
}

func (c *simulation) locked(fn func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	fn()
}

// run has random tabs act while faults are injected, and then thaws them all and lets them
// finish.
func (c *simulation) run(open, act func(*simulatedTab)) {
	c.open = open
	for range 4 {
		c.tabs = append(c.tabs, c.newTab())
	}
	for range 200 {
		i := c.randomInt(len(c.tabs))
		switch tab, randomInt := c.tabs[i], c.randomInt(20); {
		case randomInt == 0:
			tab.crash()
			c.tabs[i] = c.newTab()
		case randomInt == 1:
			tab.close()
			c.tabs[i] = c.newTab()
		case randomInt == 2:
			tab.freeze()
		case tab.frozen():
			tab.thaw()
		default:
			act(tab)
		}
		synctest.Sleep(time.Millisecond + c.upTo(30))
	}
	for _, tab := range c.tabs {
		tab.thaw()
	}
	synctest.Sleep(10 * time.Second) // shorter than the periodic recheck, so a lost hint fails the test
}

// A simulatedTab stands between a Runner and the browser, so that it can be cut off from it.
type simulatedTab struct {
	*jobs.Runner
	simulation *simulation
	ctx        context.Context
	close      context.CancelFunc

	mu      sync.Mutex
	dead    bool
	thawed  chan struct{} // nil unless frozen
	tickets []locks.Ticket
	sent    chan struct{} // closed when its last message has arrived
}

var errCrashed = errors.New("the tab has crashed")

func (c *simulation) newTab() *simulatedTab {
	c.opened++
	tab := &simulatedTab{simulation: c}
	tab.ctx, tab.close = context.WithCancel(c.Context())
	tab.Runner = jobs.New(locks.New(simulatedLocks{c.manager().Backend(), tab}), jobs.Config{
		Store: simulatedStore{&c.store, tab}, Bus: simulatedBus{c.bus, tab}, Tab: strconv.Itoa(c.opened),
	})
	c.open(tab)
	return tab
}

func (t *simulatedTab) spawn(fn func()) { t.simulation.group.Go(fn) }

func (t *simulatedTab) crash() {
	t.mu.Lock()
	t.dead = true
	tickets := t.tickets
	t.mu.Unlock()
	t.close()
	t.thaw()
	for _, ticket := range tickets {
		ticket.Release()
	}
}

func (t *simulatedTab) freeze() {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.SetPageState(jobs.PageSuspended); t.thawed == nil {
		t.thawed = make(chan struct{})
	}
}

func (t *simulatedTab) thaw() {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.SetPageState(jobs.PageVisible); t.thawed != nil {
		close(t.thawed)
		t.thawed = nil
	}
}

func (t *simulatedTab) state() (dead bool, thawed chan struct{}) {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.dead, t.thawed
}

func (t *simulatedTab) alive() bool  { dead, _ := t.state(); return !dead }
func (t *simulatedTab) frozen() bool { _, thawed := t.state(); return thawed != nil }

// delay sleeps briefly, and then for as long as the tab is frozen.
func (t *simulatedTab) delay() error {
	time.Sleep(t.simulation.upTo(4))
	if _, thawed := t.state(); thawed != nil {
		select {
		case <-thawed:
		case <-t.ctx.Done():
			return errCrashed
		}
	}
	if !t.alive() {
		return errCrashed
	}
	return nil
}

type simulatedLocks struct {
	locks.Backend
	tab *simulatedTab
}

func (l simulatedLocks) Enqueue(ask locks.Ask, notify func(locks.Event)) locks.Ticket {
	ticket := l.Backend.Enqueue(ask, notify)
	l.tab.mu.Lock()
	defer l.tab.mu.Unlock()
	l.tab.tickets = append(l.tab.tickets, ticket)
	return ticket
}

type simulatedStore struct {
	jobs.Store
	tab *simulatedTab
}

func (s simulatedStore) Get(ctx context.Context, keys ...string) ([][]byte, error) {
	if err := s.tab.delay(); err != nil {
		return nil, err
	}
	return s.Store.Get(ctx, keys...)
}

func (s simulatedStore) Update(ctx context.Context, keys []string, change func([][]byte) ([]jobs.Write, error)) error {
	if err := s.tab.delay(); err != nil {
		return err
	}
	return errors.Join(s.Store.Update(ctx, keys, change), s.tab.delay())
}

// A simulatedBus keeps each tab's messages in order, but not those of different tabs.
type simulatedBus struct {
	jobs.Bus
	tab *simulatedTab
}

func (b simulatedBus) Publish(message []byte) {
	arrival := time.Now().Add(b.tab.simulation.upTo(8))
	b.tab.mu.Lock()
	defer b.tab.mu.Unlock()
	if b.tab.dead {
		return
	}
	before, mine := b.tab.sent, make(chan struct{})
	b.tab.sent = mine
	go func() {
		defer close(mine)
		if time.Sleep(time.Until(arrival)); before != nil {
			<-before
		}
		b.Bus.Publish(message)
	}()
}
