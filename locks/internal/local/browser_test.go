//go:build !js

package local

import (
	"errors"
	"maps"
	"slices"
	"strconv"
	"sync"
	"time"
)

var errFull = errors.New("the disk is full")

// A profile imitates what a browser's tabs share. Each call takes effect at once,
// and is answered a moment later, or when its tab next runs.
type profile struct {
	mu         sync.Mutex
	tabs       []*tab
	open       map[string]*tab
	roster     map[string]string
	generation int
	log        map[int][]byte
	lastKey    int

	full, loseMessages  bool
	transactions, bytes int // read and written
	probes, snapshots   int
}

type tab struct {
	*Client
	profile *profile
	id      string
	worker  bool
	paused  bool
	backlog []func()
	onClose []func() // probes and watches
}

func newProfile() *profile {
	return &profile{open: map[string]*tab{}, roster: map[string]string{}, log: map[int][]byte{}}
}

func (p *profile) locked(do func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	do()
}

func (p *profile) tab() *tab {
	t := &tab{profile: p}
	t.Client = New(t, "")
	p.locked(func() { p.tabs = append(p.tabs, t) })
	return t
}

func (p *profile) deleteLog() {
	p.locked(func() {
		p.generation++
		p.log, p.lastKey = map[int][]byte{}, 0
		for _, t := range p.tabs {
			t.post(time.Millisecond, t.Wake)
		}
	})
}

func (t *tab) post(delay time.Duration, event func()) {
	time.AfterFunc(delay, func() {
		var paused bool
		t.profile.locked(func() {
			if paused = t.paused; paused {
				t.backlog = append(t.backlog, event)
			}
		})
		if !paused {
			event()
		}
	})
}

func (t *tab) pause(paused bool) {
	t.profile.locked(func() {
		t.paused = paused
		for _, event := range t.backlog {
			t.post(0, event)
		}
		t.backlog = nil
	})
}

func (t *tab) OpenLifeline(id string) {
	t.profile.locked(func() { t.id, t.profile.open[id] = id, t })
}

func (t *tab) CloseLifeline() {
	t.profile.locked(func() {
		delete(t.profile.open, t.id)
		for _, closed := range t.onClose {
			closed()
		}
		t.onClose = nil
	})
}

// awaitOwner answers once a lifeline has closed, or its owner has run after the delay.
func (t *tab) awaitOwner(id string, delay time.Duration, done func(gone bool)) {
	var once sync.Once
	answer := func(gone bool) { once.Do(func() { t.post(time.Millisecond, func() { done(gone) }) }) }
	t.profile.locked(func() {
		if owner := t.profile.open[id]; owner == nil {
			answer(true)
		} else {
			owner.onClose = append(owner.onClose, func() { answer(true) })
			owner.post(delay, func() { answer(false) })
		}
	})
}

func (t *tab) Probe(id string, done func(bool)) {
	t.profile.locked(func() { t.profile.probes++ })
	t.awaitOwner(id, time.Millisecond, done)
}

func (t *tab) IsWorker() bool               { return t.worker }
func (t *tab) Watch(id string, done func()) { t.awaitOwner(id, 5*time.Second, func(bool) { done() }) }

func (t *tab) Register(place string, done func(map[string]string, error)) {
	t.profile.locked(func() {
		t.profile.roster[t.id] = place
		roster := maps.Clone(t.profile.roster)
		t.post(time.Millisecond, func() { done(roster, nil) })
	})
}

func (t *tab) Unregister(id string) { t.profile.locked(func() { delete(t.profile.roster, id) }) }

func (t *tab) Send(id string, message []byte) {
	t.profile.locked(func() {
		if to := t.profile.open[id]; to != nil && !t.profile.loseMessages {
			to.post(time.Millisecond/2, func() { to.Receive(message) })
		}
	})
}

func (*tab) EvictCachedPages() {}

func (t *tab) Sync(w Write, done func(Tail, error)) {
	p := t.profile
	p.mu.Lock()
	defer p.mu.Unlock()
	if generation := "generation " + strconv.Itoa(p.generation); w.Generation != generation {
		w = Write{Generation: generation}
	}
	if p.transactions++; p.full && w.Entry != nil {
		t.post(time.Millisecond, func() { done(Tail{}, errFull) })
		return
	}
	if w.Snapshot != nil {
		p.snapshots++
		maps.DeleteFunc(p.log, func(key int, _ []byte) bool { return key < w.Cursor })
		p.log[w.Cursor] = w.Snapshot
	}
	if w.Entry != nil {
		p.lastKey++
		p.log[p.lastKey] = w.Entry
	}
	tail := Tail{Generation: w.Generation}
	for _, key := range slices.Sorted(maps.Keys(p.log)) {
		if key > w.Cursor {
			tail.Entries, tail.Cursor = append(tail.Entries, p.log[key]), key
			p.bytes += len(p.log[key])
		}
	}
	p.bytes += len(w.Snapshot) + len(w.Entry)
	t.post(time.Millisecond, func() { done(tail, nil) })
}
