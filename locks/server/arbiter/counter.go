package arbiter

import (
	"container/list"
	"sync"
	"time"

	"github.com/tabonce/tabonce/locks/internal/wire"
)

// A leaseCounter counts the leases that were last connected to this replica, in
// all and by client address, for Limits.Leases and Limits.LeasesPerAddress. At a
// limit, the lease that has been disconnected for longest is evicted.
type leaseCounter struct {
	mu        sync.Mutex
	leases    map[leaseKey]*countedLease
	all       leaseGroup
	byAddress map[string]*leaseGroup
}

type leaseGroup struct {
	size   int
	silent list.List // of *member, longest silent first
}

type countedLease struct {
	scope   ScopeID
	key     leaseKey
	epoch   uint64
	address string

	silentSince      time.Time
	inAll, inAddress *list.Element // nil while connected
}

func (lc *leaseCounter) size() int {
	lc.mu.Lock()
	defer lc.mu.Unlock()
	return lc.all.size
}

func (lc *leaseCounter) connect(c *conn) {
	lc.mu.Lock()
	defer lc.mu.Unlock()
	lc.removeLocked(c.key)
	if lc.leases == nil {
		lc.leases, lc.byAddress = map[leaseKey]*countedLease{}, map[string]*leaseGroup{}
	}
	if lc.byAddress[c.address] == nil {
		lc.byAddress[c.address] = &leaseGroup{}
	}
	lc.leases[c.key] = &countedLease{scope: c.scope, key: c.key, epoch: c.epoch, address: c.address}
	lc.all.size++
	lc.byAddress[c.address].size++
}

func (lc *leaseCounter) disconnect(c *conn) {
	lc.mu.Lock()
	defer lc.mu.Unlock()
	if l := lc.leases[c.key]; l != nil {
		l.silentSince = time.Now()
		l.inAll, l.inAddress = lc.all.silent.PushBack(l), lc.byAddress[l.address].silent.PushBack(l)
	}
}

func (lc *leaseCounter) removeIfAtEpoch(key leaseKey, epoch uint64) {
	lc.mu.Lock()
	defer lc.mu.Unlock()
	if l := lc.leases[key]; l != nil && l.epoch == epoch {
		lc.removeLocked(key)
	}
}

func (lc *leaseCounter) remove(key leaseKey) {
	lc.mu.Lock()
	defer lc.mu.Unlock()
	lc.removeLocked(key)
}

func (lc *leaseCounter) removeLocked(key leaseKey) {
	l := lc.leases[key]
	if l == nil {
		return
	}
	delete(lc.leases, key)
	sameAddress := lc.byAddress[l.address]
	if l.inAll != nil {
		lc.all.silent.Remove(l.inAll)
		sameAddress.silent.Remove(l.inAddress)
	}
	lc.all.size--
	if sameAddress.size--; sameAddress.size == 0 {
		delete(lc.byAddress, l.address)
	}
}

// forgetSilent stops counting leases that have long been disconnected. They have
// expired, or have resumed on another replica without this one being told.
func (lc *leaseCounter) forgetSilent(longerThan time.Duration) {
	lc.mu.Lock()
	defer lc.mu.Unlock()
	for l := lc.all.longestSilent(); l != nil && time.Since(l.silentSince) > longerThan; l = lc.all.longestSilent() {
		lc.removeLocked(l.key)
	}
}

func (g *leaseGroup) longestSilent() (l *countedLease) {
	if front := g.silent.Front(); front != nil {
		l, _ = front.Value.(*countedLease)
	}
	return l
}

// makeRoom makes room for one more lease from an address, or returns a refusal that names the limit.
func (a *Arbiter) makeRoom(address string) (refusal *wire.Message) {
	a.counter.mu.Lock()
	defer a.counter.mu.Unlock()
	switch limits := &a.cfg.Limits; {
	case !a.evictDownTo(limits.LeasesPerAddress-1, a.counter.byAddress[address]):
		return refuse(wire.Limit, "a client address may have %d tabs", limits.LeasesPerAddress)
	case !a.evictDownTo(limits.Leases-1, &a.counter.all):
		return refuse(wire.Limit, "the arbiter may have %d tabs in all", limits.Leases)
	}
	return nil
}

// evictDownTo ends disconnected leases until g has at most size, and reports whether
// it got there. It spares those disconnected for less than Config.Lease, whose
// tabs still believe that they hold their locks.
func (a *Arbiter) evictDownTo(size int, g *leaseGroup) bool {
	for g != nil && g.size > size {
		l := g.longestSilent()
		if l == nil || time.Since(l.silentSince) < a.cfg.Lease {
			return false
		}
		a.counter.removeLocked(l.key)
		a.inbox.put(task{scope: l.scope, run: func(s *scope) { s.evict(l.key, l.epoch) }})
	}
	return true
}
