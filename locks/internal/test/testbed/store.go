//go:build !js

package testbed

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"math"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/tabonce/tabonce/locks/server/arbiter"
)

var errStore = errors.New("the store failed")

// Faults say how a Disk misbehaves.
type Faults struct {
	Full      bool // writes fail
	Ambiguous bool // writes are stored, but reported as failed
	NoSync    bool // writes are stored, but Sync fails
	SyncTime  time.Duration
	NoHints   bool          // replicas are not told of each other's writes
	Latency   time.Duration // before an update, and again after it
	Skew      time.Duration // of the store's clock
}

// A Disk is an arbiter's store in memory. It does no more than the Store
// contract demands: with one user, it drops renewals, reads only whole logs, and
// in a power cut loses what was not synced.
type Disk struct {
	shared   bool
	reserved atomic.Int64

	mu              sync.Mutex
	faults          Faults
	current, synced contents
	written         int
	watchers        map[*mount]func(arbiter.ScopeID)
}

type contents struct {
	logs  map[arbiter.ScopeID][]arbiter.Entry
	floor int64
}

func (c contents) clone() contents { return contents{maps.Clone(c.logs), c.floor} }

// NewDisk returns an empty store, for several replicas if shared.
func NewDisk(shared bool) *Disk {
	empty := contents{logs: map[arbiter.ScopeID][]arbiter.Entry{}}
	return &Disk{shared: shared, current: empty, synced: empty.clone(), watchers: map[*mount]func(arbiter.ScopeID){}}
}

// Mount returns the store as one arbiter sees it.
func (d *Disk) Mount() arbiter.Store { return &mount{Disk: d} }

// Set replaces the faults.
func (d *Disk) Set(faults Faults) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.faults = faults
}

// WriteBack makes all writes so far survive a power cut, as a kernel does unasked.
func (d *Disk) WriteBack() {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.synced = d.current.clone()
}

// LosePower forgets all that was written since the last sync, and the store's identity.
func (d *Disk) LosePower() {
	d.mu.Lock()
	defer d.mu.Unlock()
	delete(d.synced.logs, arbiter.IdentityScope())
	d.synced.floor = max(d.synced.floor, d.reserved.Load())
	d.current = d.synced.clone()
}

// Empty deletes everything, and tells no arbiter.
func (d *Disk) Empty() {
	d.mu.Lock()
	defer d.mu.Unlock()
	clear(d.current.logs)
}

// Logs returns the scopes' logs. Their entries' data is not a copy.
func (d *Disk) Logs() [][]arbiter.Entry {
	d.mu.Lock()
	defer d.mu.Unlock()
	return slices.DeleteFunc(slices.Collect(maps.Values(d.current.logs)), func(log []arbiter.Entry) bool {
		return log[0].Seq == math.MaxInt64 // the store's identity
	})
}

// Written counts the bytes ever stored.
func (d *Disk) Written() int {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.written
}

type mount struct {
	*Disk
	dead bool // its process was killed
}

func (m *mount) kill() {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.dead = true
}

func (m *mount) wait() {
	m.mu.Lock()
	latency := m.faults.Latency
	m.mu.Unlock()
	time.Sleep(latency)
}

func (m *mount) Update(_ context.Context, cursors []arbiter.Cursor, decide func(time.Time, []arbiter.Tail) []arbiter.Write) error {
	m.wait()
	defer m.wait()
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.dead {
		return errStore
	}
	tails := make([]arbiter.Tail, len(cursors))
	for i, cursor := range cursors {
		tails[i] = m.tail(cursor)
	}
	now := time.Now().Add(m.faults.Skew)
	if !m.shared {
		m.reserved.Store(max(m.reserved.Load(), now.Add(100*time.Microsecond).UnixMicro()))
	}
	writes := slices.DeleteFunc(slices.Clone(decide(now, tails)), func(w arbiter.Write) bool {
		return w.Droppable && !m.shared
	})
	if len(writes) == 0 {
		return nil
	}
	if m.faults.Full {
		return errStore
	}
	for _, w := range writes {
		m.write(w)
	}
	if m.faults.Ambiguous {
		return errStore
	}
	return nil
}

func (m *mount) Sync() error {
	m.mu.Lock()
	faults, before := m.faults, m.current.clone()
	m.mu.Unlock()
	time.Sleep(faults.SyncTime)
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.dead || faults.NoSync {
		return errStore
	}
	m.synced = before
	return nil
}

// Reserved is just ahead of the clock, so the clock has passed it after any restart.
func (m *mount) Reserved() int64 { return m.reserved.Load() }

func find(log []arbiter.Entry, seq int64) (int, bool) {
	return slices.BinarySearchFunc(log, seq, func(e arbiter.Entry, seq int64) int { return cmp.Compare(e.Seq, seq) })
}

func (m *mount) tail(cursor arbiter.Cursor) arbiter.Tail {
	log := m.current.logs[cursor.Scope]
	switch i, found := find(log, cursor.Seq); {
	case cursor.Seq > 0 && !m.shared:
		return arbiter.Tail{}
	case found:
		return arbiter.Tail{Entries: log[i+1:]}
	}
	return arbiter.Tail{Whole: true, Entries: log, Floor: m.current.floor}
}

func (m *mount) write(w arbiter.Write) {
	log := m.current.logs[w.Scope]
	for _, e := range w.Append {
		if len(log) > 0 && e.Seq <= log[len(log)-1].Seq {
			panic("testbed: an entry's Seq does not grow")
		}
		log = append(log, arbiter.Entry{Seq: e.Seq, Data: slices.Clone(e.Data)})
		m.written += len(e.Data)
	}
	first, _ := find(log, w.Trim)
	m.current.logs[w.Scope] = log[first:]
	if len(w.Append) == 0 && w.Trim > 0 {
		delete(m.current.logs, w.Scope)
		m.current.floor = max(m.current.floor, w.Trim)
	}
	for other, changed := range m.watchers {
		if other != m && !w.Droppable && !m.faults.NoHints {
			changed(w.Scope)
		}
	}
}

func (m *mount) Watch(ctx context.Context, changed func(arbiter.ScopeID), _ func()) {
	m.mu.Lock()
	m.watchers[m] = changed
	m.mu.Unlock()
	<-ctx.Done()
	m.mu.Lock()
	defer m.mu.Unlock()
	delete(m.watchers, m)
}

func (m *mount) Idle(_ context.Context, before int64, limit int) (idle []arbiter.ScopeID, _ error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for id, log := range m.current.logs {
		if log[len(log)-1].Seq < before && len(idle) < limit {
			idle = append(idle, id)
		}
	}
	return idle, nil
}
