//go:build unix

package main

// A loneBrowser gives a client a lifeline, as a tab has. Its tab never dies and
// never changes store, so it needs no roster that others can read.
type loneBrowser struct{}

func (loneBrowser) OpenLifeline(string) {}
func (loneBrowser) CloseLifeline()      {}
func (loneBrowser) Unregister(string)   {}
func (loneBrowser) ChangeScope()        {}
func (loneBrowser) WakeOthers()         {}

func (loneBrowser) Probe(_ string, done func(gone bool)) { go done(false) }

func (loneBrowser) Roster(done func(map[string]string, error)) { go done(map[string]string{}, nil) }

func (b loneBrowser) Register(_ string, done func(map[string]string, error)) { b.Roster(done) }
