//go:build js

package browser

import (
	"cmp"
	"context"
	"encoding/hex"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/tabonce/tabonce/internal/browser/jsx"
	"github.com/tabonce/tabonce/locks/browser/internal/idb"
	"github.com/tabonce/tabonce/locks/internal/transient"
	"github.com/tabonce/tabonce/locks/remote"
)

// The stored format, which docs/formats.md describes.
const (
	scopeDatabase = "tabonce.scope"
	scopeKey      = "id"
	scopeBytes    = 16
	// A lifeline's database and its key on the roster are this and its id.
	lifelinePrefix = "tabonce.lifeline."
	// A value on the roster is this version and a place.
	rosterVersion = "1:"
)

const rosterFailed = "the list of this browser's tabs could not be used"

// A profile implements remote.Browser on IndexedDB, which like native locks is shared by the
// tabs of one profile and origin.
// One database has the roster and the scope, the secret by which the arbiter knows
// this browser. Its methods run under the client's lock or in IndexedDB's callbacks.
type profile struct {
	probed, wakeOthers func() // these do not block
	lost, moved        func() // called when the lifeline is lost, and when the scope has changed

	session *session // nil while the lifeline is closed
}

// A session lasts from the opening of a lifeline to its closing.
type session struct {
	lifeline, shared *idb.KeepOpen
	lost             func()
	place            string
	scope            string            // the scope that the client last connected with
	records          map[string]string // as last read, to restore after a deletion
}

func lifelineName(id string) string { return lifelinePrefix + hex.EncodeToString([]byte(id)) }

func (p *profile) OpenLifeline(id string) {
	s := &session{}
	// Goroutines keep the client from being called back under its own lock.
	s.lost = func() {
		go func() {
			if p.session == s {
				p.lost()
			}
		}()
	}
	refresh := func() { p.refresh(s) }
	s.lifeline = idb.NewLifeline(lifelineName(id), refresh, s.lost)
	s.shared = &idb.KeepOpen{Name: scopeDatabase, Version: 1, Seed: s.seed, OnReopen: refresh, OnLoss: s.lost}
	s.shared.OnDelete = func() { s.exchange(nil, func(error) {}) } // so that the latest roster is restored
	p.session = s
}

func (p *profile) CloseLifeline() {
	s := p.session
	s.lifeline.Close()
	// A tab that never made a request deletes its own lifeline, since there may
	// never be another tab to sweep it.
	if s.place == "" && s.records != nil {
		idb.Remove(s.lifeline.Name, func() {})
		s.exchange(map[string]string{s.lifeline.Name: ""}, func(error) {})
	}
	s.shared.Close()
	p.session = nil
}

// seed restores the database after code has deleted it, so that tabs which open
// later share the scope of those that hold locks.
func (s *session) seed(again bool) map[string]string {
	if s.records == nil && again {
		return map[string]string{scopeKey: newScope()}
	}
	return s.records
}

func newScope() string {
	random, _ := jsx.GoBytes(jsx.Must(jsx.Global("crypto").Call("getRandomValues", jsx.Bytes(make([]byte, scopeBytes)))))
	return hex.EncodeToString(random)
}

// exchange makes changes and reads the records, which then have a valid scope.
func (s *session) exchange(changes map[string]string, done func(error)) {
	s.shared.Exchange(changes, func(records map[string]string, err error) {
		switch {
		case err != nil:
			done(err)
		case len(records[scopeKey]) == 2*scopeBytes:
			s.records = records
			done(nil)
		case s.scope != "":
			s.exchange(map[string]string{scopeKey: s.scope}, done)
		default:
			s.exchange(map[string]string{scopeKey: newScope()}, done)
		}
	})
}

func (s *session) entry() map[string]string {
	return map[string]string{s.lifeline.Name: rosterVersion + s.place}
}

// refresh puts this tab back on the roster after a probe or a deletion. It then wakes the
// client, since another tab may be waiting for it to reconnect.
func (p *profile) refresh(s *session) {
	s.exchange(s.entry(), func(err error) {
		if err == nil && s.scope != "" && s.scope != s.records[scopeKey] {
			go p.moved()
		} else {
			p.probed()
		}
	})
}

// scope returns once the lifeline is open and listed. Its errors are for remote.Listener.Closed.
func (p *profile) scope(ctx context.Context) (string, error) {
	for s, tries := p.session, 1; ctx.Err() == nil; tries++ {
		outcomes := make(chan error, 2)
		s.lifeline.WhenOpen(func(err error) { outcomes <- err })
		s.exchange(s.entry(), func(err error) { outcomes <- err })
		var err error
		for range cap(outcomes) {
			select {
			case outcome := <-outcomes:
				err = cmp.Or(err, outcome)
			case <-ctx.Done():
				return "", ctx.Err()
			}
		}
		if err == nil {
			s.scope = s.records[scopeKey]
			return s.scope, nil
		}
		if err = storageError("this browser's id could not be read", err); !transient.Is(err) || tries == 4 {
			return "", remote.Permanent(err)
		}
		time.Sleep(100 * time.Millisecond) // IndexedDB fails for a moment while site data is being cleared
	}
	return "", ctx.Err()
}

// storageError marks err as transient, unless this page may never use the database.
func storageError(what string, err error) error {
	if err == nil {
		return nil
	}
	if err = fmt.Errorf("%s: %w", what, err); errors.Is(err, idb.ErrSecurity) || errors.Is(err, idb.ErrNewer) {
		return err
	}
	return transient.Mark(err)
}

func (p *profile) Register(place string, done func(map[string]string, error)) {
	s := p.session
	s.lifeline.WhenOpen(func(err error) {
		if err != nil {
			go done(nil, storageError(rosterFailed, err))
			return
		}
		s.place = place
		s.readRoster(s.entry(), done)
	})
}

func (p *profile) Roster(done func(map[string]string, error)) { p.session.readRoster(nil, done) }

func (s *session) readRoster(changes map[string]string, done func(map[string]string, error)) {
	s.exchange(changes, func(err error) {
		roster := map[string]string{}
		for key, value := range s.records {
			name, listed := strings.CutPrefix(key, lifelinePrefix)
			if id, err := hex.DecodeString(name); listed && err == nil {
				roster[string(id)] = strings.TrimPrefix(value, rosterVersion)
			}
		}
		go done(roster, storageError(rosterFailed, err))
	})
}

// Unregister deletes a dead tab's databases before its roster entry, so that another tab can
// finish the job if this page is left halfway.
func (p *profile) Unregister(id string) {
	s := p.session
	idb.Remove(watchName(id), func() {
		idb.Remove(lifelineName(id), func() { s.exchange(map[string]string{lifelineName(id): ""}, func(error) {}) })
	})
}

func (*profile) Probe(id string, done func(bool)) {
	idb.Probe(lifelineName(id), func(gone bool) { go done(gone) })
}

func (p *profile) ChangeScope() {
	p.session.exchange(map[string]string{scopeKey: newScope()}, func(error) { go p.moved() })
}

func (p *profile) WakeOthers() { p.wakeOthers() }
