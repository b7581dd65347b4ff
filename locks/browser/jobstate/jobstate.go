//go:build js

// Package jobstate gives package jobs what it needs of a browser: IndexedDB for
// markers and values, a BroadcastChannel for events, and the page lifecycle.
//
// A write that succeeded is on disk, and a read that failed is never a missing
// key. Each kind of back end has a database and a channel of its own: their locks
// do not exclude each other, so their tabs must not share a job.
package jobstate

import (
	"sync"

	"github.com/hack-pad/safejs"

	"github.com/tabonce/tabonce/internal/browser/jsx"
	"github.com/tabonce/tabonce/locks"
	"github.com/tabonce/tabonce/locks/jobs"
)

// Options adjust NewRunner. The zero value suits most programs.
type Options struct {
	// Tab names this page or worker in events. The default is random.
	Tab string
}

type identity struct {
	manager *locks.Manager
	Options
}

var runners = struct {
	sync.Mutex
	made map[identity]*jobs.Runner
}{made: map[identity]*jobs.Runner{}}

// NewRunner returns the Runner of this page or worker for m and opts, the same
// one each time. It does not block: the database opens on first use.
func NewRunner(m *locks.Manager, opts Options) *jobs.Runner {
	runners.Lock()
	defer runners.Unlock()
	id := identity{m, opts}
	if runners.made[id] == nil {
		runners.made[id] = newRunner(m, opts)
	}
	return runners.made[id]
}

func newRunner(m *locks.Manager, opts Options) *jobs.Runner {
	name := "tabonce.jobs." + string(m.Kind())
	cfg := jobs.Config{Store: newStore(name), Tab: opts.Tab}
	channel := newBus(name)
	if channel.open() {
		cfg.Bus = channel
	}
	runner := jobs.New(m, cfg)
	watchPage(runner.SetPageState, channel)
	jsx.Listen(safejs.Global(), "online", func(safejs.Value) { runner.ReportOnline() })
	return runner
}
