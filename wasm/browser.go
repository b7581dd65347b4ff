//go:build js && !memory

package main

import (
	"sync"

	"github.com/tabonce/tabonce/internal/browser/jsx"
	"github.com/tabonce/tabonce/locks"
	"github.com/tabonce/tabonce/locks/browser"
	"github.com/tabonce/tabonce/locks/browser/jobstate"
	"github.com/tabonce/tabonce/locks/jobs"
)

var (
	browserLocks = openOnce(browser.Options{
		Fallback:     fallback(),
		ForceArbiter: jsx.Truthy(jsx.Get(bridge, "forceArbiter")),
	})
	deviceLocks = openOnce(browser.Options{AcrossDevices: true})
)

func fallback() browser.Fallback {
	if setting := jsx.Get(bridge, "fallback"); jsx.Truthy(setting) {
		return browser.Fallback(jsx.GoString(setting))
	}
	return browser.Arbiter
}

func openOnce(opts browser.Options) func() (*locks.Manager, error) {
	opts.URL = jsx.GoString(jsx.Get(bridge, "arbiter"))
	return sync.OnceValues(func() (*locks.Manager, error) { return browser.Open(opts) })
}

func manager(acrossDevices bool) (*locks.Manager, error) {
	if acrossDevices {
		return deviceLocks()
	}
	return browserLocks()
}

func runner(m *locks.Manager) *jobs.Runner { return jobstate.NewRunner(m, jobstate.Options{}) }
