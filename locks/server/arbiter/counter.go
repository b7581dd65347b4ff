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
	leases    map[leaseID]*countedLease
	all       leaseGroup
	byAddress map[string]*leaseGroup
}

type leaseGroup struct {
	size         int
	disconnected list.List // of *countedLease, longest disconnected first
}

// A leaseID includes the scope, since a tab keeps its lifeline when it changes scope.
type leaseID struct {
	scope ScopeID
	key   leaseKey
}

type countedLease struct {
	leaseID
	epoch   uint64
	address string

	disconnectedAt   time.Time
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
	id := leaseID{c.scope, c.key}
	lc.removeLocked(id)
	if lc.leases == nil {
		lc.leases, lc.byAddress = map[leaseID]*countedLease{}, map[string]*leaseGroup{}
	}
	if lc.byAddress[c.address] == nil {
		lc.byAddress[c.address] = &leaseGroup{}
	}
	lc.leases[id] = &countedLease{leaseID: id, epoch: c.epoch, address: c.address}
	lc.all.size++
	lc.byAddress[c.address].size++
}

func (lc *leaseCounter) disconnect(c *conn) {
	lc.mu.Lock()
	defer lc.mu.Unlock()
	if l := lc.leases[leaseID{c.scope, c.key}]; l != nil {
		l.disconnectedAt = time.Now()
		l.inAll, l.inAddress = lc.all.disconnected.PushBack(l), lc.byAddress[l.address].disconnected.PushBack(l)
	}
}

func (lc *leaseCounter) removeIfAtEpoch(id leaseID, epoch uint64) {
	lc.mu.Lock()
	defer lc.mu.Unlock()
	if l := lc.leases[id]; l != nil && l.epoch == epoch {
		lc.removeLocked(id)
	}
}

func (lc *leaseCounter) remove(id leaseID) {
	lc.mu.Lock()
	defer lc.mu.Unlock()
	lc.removeLocked(id)
}

func (lc *leaseCounter) removeLocked(id leaseID) {
	l := lc.leases[id]
	if l == nil {
		return
	}
	delete(lc.leases, id)
	sameAddress := lc.byAddress[l.address]
	if l.inAll != nil {
		lc.all.disconnected.Remove(l.inAll)
		sameAddress.disconnected.Remove(l.inAddress)
	}
	lc.all.size--
	if sameAddress.size--; sameAddress.size == 0 {
		delete(lc.byAddress, l.address)
	}
}

// forgetDisconnected stops counting leases that have long been disconnected. They have
// expired, or have resumed on another replica without this one being told.
func (lc *leaseCounter) forgetDisconnected(longerThan time.Duration) {
	lc.mu.Lock()
	defer lc.mu.Unlock()
	for l := lc.all.longestDisconnected(); l != nil && time.Since(l.disconnectedAt) > longerThan; l = lc.all.longestDisconnected() {
		lc.removeLocked(l.leaseID)
	}
}

func (g *leaseGroup) longestDisconnected() (l *countedLease) {
	if front := g.disconnected.Front(); front != nil {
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
		l := g.longestDisconnected()
		if l == nil || time.Since(l.disconnectedAt) < a.cfg.Lease {
			return false
		}
		a.counter.removeLocked(l.leaseID)
		a.inbox.put(task{scope: l.scope, run: func(s *scope) { s.evict(l.key, l.epoch) }})
	}
	return true
}
