//go:build js && memory

package main

import (
	"github.com/hack-pad/safejs"

	"github.com/tabonce/tabonce/internal/browser/jsx"
	"github.com/tabonce/tabonce/locks"
	"github.com/tabonce/tabonce/locks/jobs"
	"github.com/tabonce/tabonce/locks/lockstest/memory"
)

// For tabonce/testing the program is a whole browser, in memory.

// A scope is the browser's locks or the devices', and what their jobs share.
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
)

func manager(acrossDevices safejs.Value) (*locks.Manager, error) {
	s := browserScope
	if jsx.Truthy(acrossDevices) {
		s = deviceScope
	}
	tab := jsx.Must(jsx.Must(bridge.Call("callingTab")).Int())
	if s.tabs[tab] == nil {
		m := s.locks.Tab()
		s.tabs[tab], runners[m] = m, jobs.New(m, jobs.Config{Store: &s.store, Bus: &s.bus})
	}
	return s.tabs[tab], nil
}

func runner(m *locks.Manager) *jobs.Runner { return runners[m] }
