//go:build js

package jobstate_test

import (
	"context"
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/hack-pad/safejs"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tabonce/tabonce/internal/browser/jsx"
	"github.com/tabonce/tabonce/locks/browser/internal/idb"
	"github.com/tabonce/tabonce/locks/browser/jobstate"
	"github.com/tabonce/tabonce/locks/internal/test/jobstoretest"
	"github.com/tabonce/tabonce/locks/jobs"
)

func unique() string { return fmt.Sprint("test-", rand.Uint64()) }

func eval(source string) safejs.Value { return jsx.Must(jsx.Global("eval").Invoke(source)) }

// patchOnce wraps a method of the real IndexedDB for its next call.
func patchOnce(method, wrapper string) {
	eval(fmt.Sprintf(`{
		const real = %[1]s
		%[1]s = function (...args) { %[1]s = real; return (%[2]s)(this, () => real.apply(this, args)) }
	}`, method, wrapper))
}

// A fixture is a job on native locks and a database of its own.
type fixture struct {
	*testing.T
	name   string // of both
	runner *jobs.Runner
	store  jobs.Store
	runs   int
}

func newFixture(t *testing.T) *fixture {
	s := &fixture{T: t, name: unique()}
	s.store = jobstate.NewStore(s.name)
	s.runner = jobs.New(nativeLocks(), jobs.Config{Store: s.store})
	return s
}

// once runs the job, which calls during, and checks that the lock is free afterwards.
func (s *fixture) once(during func(jobs.Attempt)) (jobs.Result, error) {
	result, err := s.runner.Once(s.Context(), s.name, jobs.OnceOptions{}, func(_ context.Context, a jobs.Attempt) ([]byte, error) {
		if s.runs++; during != nil {
			during(a)
		}
		return []byte("report"), nil
	})
	assert.Empty(s, jsx.Must(nativeLocks().Query(s.Context())).Held)
	return result, err
}

func TestStore(t *testing.T) {
	jobstoretest.Run(t, func() func() jobs.Store {
		name := unique()
		return func() jobs.Store { return jobstate.NewStore(name) }
	})
}

func TestTheMarkerIsWrittenThoughTheConnectionClosedDuringTheJob(t *testing.T) {
	s := newFixture(t)
	_, err := s.once(func(jobs.Attempt) {
		patchOnce("IDBDatabase.prototype.transaction", `(db, begin) => { db.close(); globalThis.closedIt = true; return begin() }`)
	})
	require.NoError(t, err)
	require.True(t, jsx.Truthy(jsx.Global("closedIt")))
	result, err := s.once(nil)
	require.NoError(t, err)
	assert.Equal(t, "report", string(result.Value))
	assert.Equal(t, 1, s.runs)
}

func TestAfterAWipeTheNextAttemptSendsTheSameIdempotencyKey(t *testing.T) {
	s, sent := newFixture(t), map[string]int{}
	result, err := s.once(func(a jobs.Attempt) {
		sent[a.IdempotencyKey]++
		deleted := make(chan struct{})
		idb.Remove(s.name, func() { close(deleted) })
		<-deleted
	})
	assert.ErrorIs(t, err, jobs.ErrUnsaved)
	assert.ErrorIs(t, err, jobs.ErrSuperseded)
	assert.True(t, result.Ran)

	_, err = s.once(func(a jobs.Attempt) { sent[a.IdempotencyKey]++ })
	require.NoError(t, err)
	assert.Equal(t, map[string]int{s.name: 2}, sent)
}

func TestABlockedUpgradeIsNamedAndPasses(t *testing.T) {
	s := newFixture(t)
	stubborn := jsx.Must(jsx.Await(t.Context(), eval(fmt.Sprintf(
		`new Promise(done => { indexedDB.open(%[1]q).onsuccess = e => { indexedDB.deleteDatabase(%[1]q); done(e.target.result) } })`, s.name))))
	_, err := s.once(nil)
	assert.ErrorIs(t, err, jobs.ErrStorageBlocked)
	assert.Zero(t, s.runs)

	jsx.Must(stubborn.Call("close"))
	_, err = s.once(nil)
	assert.NoError(t, err)
}

func TestANewerRecordWrittenDuringTheJobIsLeftAlone(t *testing.T) {
	s, newer := newFixture(t), []byte{3, 'x'}
	_, err := s.once(func(jobs.Attempt) { jobstoretest.Put(t, s.store, "record/"+s.name, newer) })
	assert.ErrorIs(t, err, jobs.ErrNewerFormat)
	assert.ErrorIs(t, err, jobs.ErrUnsaved)
	_, err = s.once(nil)
	assert.ErrorIs(t, err, jobs.ErrNewerFormat)
	assert.Equal(t, 1, s.runs)
	assert.Equal(t, newer, jobstoretest.Get(t, s.store, "record/"+s.name))
}

func TestANewerDatabaseIsRefused(t *testing.T) {
	s := newFixture(t)
	require.NoError(t, (&idb.DB{Name: s.name, Version: 2}).Open(t.Context()))
	_, err := s.once(nil)
	assert.ErrorIs(t, err, jobs.ErrNewerFormat)
	assert.Zero(t, s.runs)
}

func TestWhatIsNotBytesIsCorruptAndNotMissing(t *testing.T) {
	s := newFixture(t)
	require.NoError(t, (&idb.DB{Name: s.name, Version: 1}).Update(t.Context(), nil, func([]safejs.Value) ([]idb.Write, error) {
		return []idb.Write{{Key: "record/" + s.name, Value: safejs.Null()}}, nil
	}))
	_, err := s.once(nil)
	assert.ErrorIs(t, err, jobs.ErrCorrupt)
}

func TestFullStorageIsNamedAndSaysWhetherTheWorkRan(t *testing.T) {
	s := newFixture(t)
	fill := func(jobs.Attempt) {
		patchOnce("IDBObjectStore.prototype.put", `() => { throw new DOMException("full", "QuotaExceededError") }`)
	}
	fill(jobs.Attempt{})
	result, err := s.once(nil)
	assert.ErrorIs(t, err, jobs.ErrStorageFull)
	assert.NotErrorIs(t, err, jobs.ErrUnsaved)
	assert.False(t, result.Ran)
	assert.Zero(t, s.runs)

	result, err = s.once(fill)
	assert.ErrorIs(t, err, jobs.ErrStorageFull)
	assert.ErrorIs(t, err, jobs.ErrUnsaved)
	assert.True(t, result.Ran)
}

func TestForbiddenStorageKeepsItsName(t *testing.T) {
	s := newFixture(t)
	patchOnce("IDBFactory.prototype.open", `() => { throw new DOMException("denied", "SecurityError") }`)
	_, err := s.once(nil)
	assert.ErrorIs(t, err, jobs.ErrStorage)
	assert.Equal(t, "SecurityError", jsx.ErrorName(err))
	assert.Zero(t, s.runs)
}
