package jobs_test

import (
	"context"
	"errors"
	"flag"
	"math/rand/v2"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/tabonce/tabonce/locks"
	"github.com/tabonce/tabonce/locks/jobs"
)

var (
	firstSeed = flag.Uint64("seed", 1, "the first seed of the random tests")
	seeds     = flag.Uint64("seeds", 40, "how many seeds the random tests take")
)

// A crowd is tabs that freeze, crash and reload at random, on a slow bus and store.
type crowd struct {
	*browser
	open func(*crowdTab) // what a page does as it loads

	mu     sync.Mutex // also for the test's own notes
	random *rand.Rand
	tabs   []*crowdTab
	opened int
	group  sync.WaitGroup
}

func inCrowds(t *testing.T, test func(*crowd)) {
	for seed := *firstSeed; seed < *firstSeed+*seeds; seed++ {
		t.Run("seed "+strconv.FormatUint(seed, 10), func(t *testing.T) {
			onMemory(t, func(b *browser) {
				c := &crowd{browser: b, random: rand.New(rand.NewPCG(seed, 0))}
				b.Cleanup(func() {
					c.group.Wait()
					pass(time.Minute)
				})
				test(c)
			})
		})
	}
}

func (c *crowd) roll(n int) int {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.random.IntN(n)
}

func (c *crowd) upTo(ms int) time.Duration { return time.Duration(c.roll(ms)) * time.Millisecond }

func (c *crowd) locked(fn func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	fn()
}

// run has random tabs act, among faults, and then thaws them all and lets them finish.
func (c *crowd) run(open, act func(*crowdTab)) {
	c.open = open
	for range 4 {
		c.tabs = append(c.tabs, c.newTab())
	}
	for range 200 {
		i := c.roll(len(c.tabs))
		switch tab, roll := c.tabs[i], c.roll(20); {
		case roll == 0:
			tab.crash()
			c.tabs[i] = c.newTab()
		case roll == 1:
			tab.close()
			c.tabs[i] = c.newTab()
		case roll == 2:
			tab.freeze()
		case tab.frozen():
			tab.thaw()
		default:
			act(tab)
		}
		pass(time.Millisecond + c.upTo(30))
	}
	for _, tab := range c.tabs {
		tab.thaw()
	}
	pass(10 * time.Second) // less than it takes a helper to look for what it has not heard of
}

// A crowdTab stands between a Runner and the browser, so that it can be cut off from it.
type crowdTab struct {
	*jobs.Runner
	crowd *crowd
	ctx   context.Context
	close context.CancelFunc

	mu      sync.Mutex
	dead    bool
	thawed  chan struct{} // nil unless frozen
	tickets []locks.Ticket
	sent    chan struct{} // closed when its last message has arrived
}

var errCrashed = errors.New("the tab has crashed")

func (c *crowd) newTab() *crowdTab {
	c.opened++
	tab := &crowdTab{crowd: c}
	tab.ctx, tab.close = context.WithCancel(c.Context())
	tab.Runner = jobs.New(locks.New(crowdLocks{c.manager().Backend(), tab}), jobs.Config{
		Store: crowdStore{&c.store, tab}, Bus: crowdBus{c.bus, tab}, Tab: strconv.Itoa(c.opened),
	})
	c.open(tab)
	return tab
}

func (t *crowdTab) spawn(fn func()) { t.crowd.group.Go(fn) }

func (t *crowdTab) crash() {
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

func (t *crowdTab) freeze() {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.SetPageState(jobs.PageSuspended); t.thawed == nil {
		t.thawed = make(chan struct{})
	}
}

func (t *crowdTab) thaw() {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.SetPageState(jobs.PageVisible); t.thawed != nil {
		close(t.thawed)
		t.thawed = nil
	}
}

func (t *crowdTab) state() (dead bool, thawed chan struct{}) {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.dead, t.thawed
}

func (t *crowdTab) alive() bool  { dead, _ := t.state(); return !dead }
func (t *crowdTab) frozen() bool { _, thawed := t.state(); return thawed != nil }

// delay takes a moment, and outwaits a freeze.
func (t *crowdTab) delay() error {
	time.Sleep(t.crowd.upTo(4))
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

type crowdLocks struct {
	locks.Backend
	tab *crowdTab
}

func (l crowdLocks) Enqueue(ask locks.Ask, notify func(locks.Event)) locks.Ticket {
	ticket := l.Backend.Enqueue(ask, notify)
	l.tab.mu.Lock()
	defer l.tab.mu.Unlock()
	l.tab.tickets = append(l.tab.tickets, ticket)
	return ticket
}

type crowdStore struct {
	jobs.Store
	tab *crowdTab
}

func (s crowdStore) Get(ctx context.Context, keys ...string) ([][]byte, error) {
	if err := s.tab.delay(); err != nil {
		return nil, err
	}
	return s.Store.Get(ctx, keys...)
}

func (s crowdStore) Update(ctx context.Context, keys []string, change func([][]byte) ([]jobs.Write, error)) error {
	if err := s.tab.delay(); err != nil {
		return err
	}
	return errors.Join(s.Store.Update(ctx, keys, change), s.tab.delay())
}

// A crowdBus keeps each tab's messages in order, but not those of different tabs.
type crowdBus struct {
	jobs.Bus
	tab *crowdTab
}

func (b crowdBus) Publish(message []byte) {
	arrival := time.Now().Add(b.tab.crowd.upTo(8))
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
