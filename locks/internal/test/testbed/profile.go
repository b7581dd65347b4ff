//go:build !js

package testbed

import (
	"maps"
	"strconv"
	"sync"
	"time"

	"github.com/tabonce/tabonce/locks/remote"
)

// storageDelay is how long a Profile takes to answer.
const storageDelay = 500 * time.Microsecond

// A Profile imitates what a browser's tabs share: a scope, lifelines and their roster.
type Profile struct {
	// LoseWakes, set before the first tab opens, makes WakeOthers reach nobody.
	LoseWakes bool

	cluster *Cluster
	mu      sync.Mutex
	scope   string
	roster  map[string]string
	open    map[string]*lifeline
	tabs    []*Tab
}

type lifeline struct {
	owner  *Tab
	probes []func(gone bool) // that the owner has yet to notice
}

// Profile returns a new browser profile with the usual scope.
func (b *Cluster) Profile() *Profile {
	return &Profile{cluster: b, scope: Scope, roster: map[string]string{}, open: map[string]*lifeline{}}
}

// Copy returns a profile with the same stored data, and no tabs.
func (p *Profile) Copy() *Profile {
	p.mu.Lock()
	defer p.mu.Unlock()
	return &Profile{cluster: p.cluster, scope: p.scope, roster: maps.Clone(p.roster), open: map[string]*lifeline{}}
}

// Scope returns the profile's present scope.
func (p *Profile) Scope() string {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.scope
}

// Listed counts the lifelines on the roster.
func (p *Profile) Listed() int {
	p.mu.Lock()
	defer p.mu.Unlock()
	return len(p.roster)
}

// Tab opens a tab with a lifeline.
func (p *Profile) Tab() *Tab { return p.TabWith(remote.Config{}) }

// TabWith is Tab with a configuration, whose Transport and Browser it sets.
func (p *Profile) TabWith(cfg remote.Config) *Tab {
	b := &browser{profile: p}
	cfg.Browser = b
	b.tab = p.cluster.TabWith(cfg)
	p.mu.Lock()
	defer p.mu.Unlock()
	b.tab.browser, p.tabs = b, append(p.tabs, b.tab)
	return b.tab
}

// A browser is one tab's remote.Browser.
type browser struct {
	profile *Profile
	tab     *Tab
	id      string // of the lifeline
	scope   string // as of the last dial
}

func (b *browser) locked(do func(p *Profile)) {
	b.profile.mu.Lock()
	defer b.profile.mu.Unlock()
	do(b.profile)
}

func (t *Tab) soon(event func()) { time.AfterFunc(storageDelay, func() { t.Post(event) }) }

func (b *browser) dialScope() (scope string) {
	b.locked(func(p *Profile) { scope, b.scope = p.scope, p.scope })
	return scope
}

func (b *browser) OpenLifeline(id string) {
	b.locked(func(p *Profile) { b.id, p.open[id], p.roster[id] = id, &lifeline{owner: b.tab}, "" })
}

func (b *browser) CloseLifeline() {
	b.locked(func(p *Profile) {
		if l := p.open[b.id]; l != nil {
			delete(p.open, b.id)
			l.answer(true)
		}
	})
}

func (l *lifeline) answer(gone bool) {
	for _, done := range l.probes {
		done(gone)
	}
	l.probes = nil
}

func (b *browser) Probe(id string, done func(gone bool)) {
	answer := func(gone bool) { b.tab.soon(func() { done(gone) }) }
	b.locked(func(p *Profile) {
		l := p.open[id]
		if l == nil {
			answer(true)
			return
		}
		l.probes = append(l.probes, answer)
		l.owner.soon(func() {
			b.locked(func(*Profile) { l.answer(false) })
			l.owner.browser.refresh()
		})
	})
}

func (b *browser) refresh() {
	var moved bool
	if b.locked(func(p *Profile) { moved = b.scope != p.scope }); moved {
		b.tab.Client.Reconnect()
	} else {
		b.tab.Client.Probed()
	}
}

func (b *browser) Register(place string, done func(map[string]string, error)) {
	b.locked(func(p *Profile) { p.roster[b.id] = place })
	b.Roster(done)
}

func (b *browser) Roster(done func(map[string]string, error)) {
	b.locked(func(p *Profile) {
		roster := maps.Clone(p.roster)
		b.tab.soon(func() { done(roster, nil) })
	})
}

func (b *browser) Unregister(id string) { b.locked(func(p *Profile) { delete(p.roster, id) }) }

func (b *browser) ChangeScope() {
	b.locked(func(p *Profile) { p.scope = strconv.FormatInt(p.cluster.scopes.Add(1), 10) })
	b.tab.soon(b.refresh)
}

func (b *browser) WakeOthers() {
	b.locked(func(p *Profile) {
		for _, other := range p.tabs {
			if other != b.tab && !p.LoseWakes {
				other.soon(other.Client.Wake)
			}
		}
	})
}

// LoseRoster takes every lifeline off the roster, as a deletion of its database may.
func (p *Profile) LoseRoster() {
	p.mu.Lock()
	defer p.mu.Unlock()
	clear(p.roster)
}
