//go:build js && memory

package main

import (
	"sync"

	"github.com/tabonce/tabonce/internal/browser/jsx"
	"github.com/tabonce/tabonce/locks"
	"github.com/tabonce/tabonce/locks/jobs"
	"github.com/tabonce/tabonce/locks/lockstest/memory"
)

// In tabonce/testing, one program simulates all the tabs of a browser, in memory.

// A scope has the locks of the browser or of the user's devices, and the store and bus of
// their jobs.
type scope struct {
	locks memory.Browser
	store jobs.MemoryStore
	bus   jobs.MemoryBus
	tabs  map[int]*locks.Manager
}

var (
	browserScope = &scope{tabs: map[int]*locks.Manager{}}
	deviceScope  = &scope{tabs: map[int]*locks.Manager{}}
	runners      = map[*locks.Manager]*jobs.Runner{}
	// tabsMu guards runners and each scope's tabs.
	tabsMu sync.Mutex
)

func manager(acrossDevices bool) (*locks.Manager, error) {
	s := browserScope
	if acrossDevices {
		s = deviceScope
	}
	tab := jsx.Must(jsx.Must(bridge.Call("callingTab")).Int())
	tabsMu.Lock()
	defer tabsMu.Unlock()
	if s.tabs[tab] == nil {
		m := s.locks.Tab()
		s.tabs[tab], runners[m] = m, jobs.New(m, jobs.Config{Store: &s.store, Bus: &s.bus})
	}
	return s.tabs[tab], nil
}

func runner(m *locks.Manager) *jobs.Runner {
	tabsMu.Lock()
	defer tabsMu.Unlock()
	return runners[m]
}
