package arbiter

import (
	"container/list"
	"sync"
	"time"

	"github.com/tabonce/tabonce/locks/internal/wire"
)

// A census counts the leases that were last connected to this replica, in all
// and by client address, so that the longest silent can make room.
type census struct {
	mu        sync.Mutex
	members   map[leaseKey]*member
	all       group
	byAddress map[string]*group
}

type group struct {
	size   int
	silent list.List // of *member, longest silent first
}

type member struct {
	scope   ScopeID
	key     leaseKey
	epoch   uint64
	address string

	silentSince      time.Time
	inAll, inAddress *list.Element // nil while connected
}

func (cs *census) size() int {
	cs.mu.Lock()
	defer cs.mu.Unlock()
	return cs.all.size
}

func (cs *census) connect(c *conn) {
	cs.mu.Lock()
	defer cs.mu.Unlock()
	cs.removeLocked(c.key)
	if cs.members == nil {
		cs.members, cs.byAddress = map[leaseKey]*member{}, map[string]*group{}
	}
	if cs.byAddress[c.address] == nil {
		cs.byAddress[c.address] = &group{}
	}
	cs.members[c.key] = &member{scope: c.scope, key: c.key, epoch: c.epoch, address: c.address}
	cs.all.size++
	cs.byAddress[c.address].size++
}

func (cs *census) disconnect(c *conn) {
	cs.mu.Lock()
	defer cs.mu.Unlock()
	if m := cs.members[c.key]; m != nil {
		m.silentSince = time.Now()
		m.inAll, m.inAddress = cs.all.silent.PushBack(m), cs.byAddress[m.address].silent.PushBack(m)
	}
}

func (cs *census) removeIfAt(key leaseKey, epoch uint64) {
	cs.mu.Lock()
	defer cs.mu.Unlock()
	if m := cs.members[key]; m != nil && m.epoch == epoch {
		cs.removeLocked(key)
	}
}

func (cs *census) remove(key leaseKey) {
	cs.mu.Lock()
	defer cs.mu.Unlock()
	cs.removeLocked(key)
}

func (cs *census) removeLocked(key leaseKey) {
	m := cs.members[key]
	if m == nil {
		return
	}
	delete(cs.members, key)
	peers := cs.byAddress[m.address]
	if m.inAll != nil {
		cs.all.silent.Remove(m.inAll)
		peers.silent.Remove(m.inAddress)
	}
	cs.all.size--
	if peers.size--; peers.size == 0 {
		delete(cs.byAddress, m.address)
	}
}

// forgetSilent drops leases that have outlived their scope's retention, or else
// have moved to another replica, which need not say so.
func (cs *census) forgetSilent(longerThan time.Duration) {
	cs.mu.Lock()
	defer cs.mu.Unlock()
	for m := cs.all.longestSilent(); m != nil && time.Since(m.silentSince) > longerThan; m = cs.all.longestSilent() {
		cs.removeLocked(m.key)
	}
}

func (g *group) longestSilent() (m *member) {
	if front := g.silent.Front(); front != nil {
		m, _ = front.Value.(*member)
	}
	return m
}

// makeRoom finds room for one more lease from an address, or names the limit in the way.
func (a *Arbiter) makeRoom(address string) (refusal *wire.Message) {
	a.census.mu.Lock()
	defer a.census.mu.Unlock()
	switch limits := &a.cfg.Limits; {
	case !a.evictDownTo(limits.LeasesPerAddress-1, a.census.byAddress[address]):
		return refuse(wire.Limit, "a client address may have %d tabs", limits.LeasesPerAddress)
	case !a.evictDownTo(limits.Leases-1, &a.census.all):
		return refuse(wire.Limit, "the arbiter may have %d tabs in all", limits.Leases)
	}
	return nil
}

// evictDownTo ends silent leases until g has at most size, and reports whether
// it got there. A lease is spared for as long as its tab may count on it.
func (a *Arbiter) evictDownTo(size int, g *group) bool {
	for g != nil && g.size > size {
		m := g.longestSilent()
		if m == nil || time.Since(m.silentSince) < a.cfg.Lease {
			return false
		}
		a.census.removeLocked(m.key)
		a.inbox.put(task{scope: m.scope, run: func(s *scope) { s.evict(m.key, m.epoch) }})
	}
	return true
}
