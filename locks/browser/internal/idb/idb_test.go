//go:build js

package idb_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"math/rand/v2"
	"runtime"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/hack-pad/safejs"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tabonce/tabonce/internal/browser/jsx"
	"github.com/tabonce/tabonce/locks/browser/internal/idb"
)

func newDB() *idb.DB { return &idb.DB{Name: fmt.Sprint("test-", rand.Uint64()), Version: 1} }

func eval(source string) safejs.Value { return jsx.Must(jsx.Global("eval").Invoke(source)) }

// patch wraps a method of the real IndexedDB for its next call.
func patch(t *testing.T, method, wrapper string) {
	t.Helper()
	wasCalled := eval(fmt.Sprintf(`(() => {
		const real = %[1]s
		%[1]s = function (...args) { %[1]s = real; return (%[2]s)(this, () => real.apply(this, args)) }
		return () => { const called = %[1]s === real; %[1]s = real; return called }
	})()`, method, wrapper))
	t.Cleanup(func() { assert.True(t, jsx.Truthy(jsx.Must(wasCalled.Invoke())), "%s was never called", method) })
}

func put(ctx context.Context, db *idb.DB, key, value string) error {
	return db.Update(ctx, nil, func([]safejs.Value) ([]idb.Write, error) {
		return []idb.Write{{Key: key, Value: jsx.String(value)}}, nil
	})
}

func get(t *testing.T, db *idb.DB, key string) string {
	t.Helper()
	values, err := db.Get(t.Context(), key)
	require.NoError(t, err)
	return jsx.GoString(values[0])
}

const missing = "<undefined>"

func TestWritesAreReadBackAndListed(t *testing.T) {
	db := newDB()
	for _, key := range []string{"a", "\uFEFFa", "gone"} {
		require.NoError(t, put(t.Context(), db, key, "of "+key))
	}
	require.NoError(t, db.Update(t.Context(), []string{"a", "b"}, func(values []safejs.Value) ([]idb.Write, error) {
		assert.True(t, values[1].IsUndefined())
		return []idb.Write{{Key: "b", Value: values[0]}, {Key: "gone"}}, nil
	}))
	assert.Equal(t, "of a", get(t, db, "b"))
	keys, err := db.Keys(t.Context(), "", "", 100)
	require.NoError(t, err)
	assert.Equal(t, []string{"a", "b", "\uFEFFa"}, keys)
}

func TestUpdatesFromSeveralConnectionsAreAtomic(t *testing.T) {
	first := newDB()
	var group sync.WaitGroup
	for range 4 {
		db := &idb.DB{Name: first.Name, Version: 1}
		for range 5 {
			group.Go(func() {
				assert.NoError(t, db.Update(t.Context(), []string{"n"}, func(values []safejs.Value) ([]idb.Write, error) {
					n, _ := values[0].Int()
					return []idb.Write{{Key: "n", Value: jsx.Must(safejs.ValueOf(n + 1))}}, nil
				}))
			})
		}
	}
	group.Wait()
	assert.Equal(t, "<number: 20>", get(t, first, "n"))
}

func TestWritesAreStrictlyDurable(t *testing.T) {
	patch(t, "IDBObjectStore.prototype.put", `(store, put) => { globalThis.durability = store.transaction.durability; return put() }`)
	require.NoError(t, put(t.Context(), newDB(), "k", "v"))
	assert.Equal(t, "strict", jsx.GoString(jsx.Global("durability")))
}

func TestACancelledReadIsNotAMissingKey(t *testing.T) {
	db := newDB()
	require.NoError(t, put(t.Context(), db, "k", "v"))
	ctx, cancel := context.WithCancel(t.Context())
	go cancel() // runs once Get waits
	_, err := db.Get(ctx, "k")
	assert.ErrorIs(t, err, context.Canceled)
}

func TestAnErrorFromTheContextMeansThatNothingWasWritten(t *testing.T) {
	db := newDB()
	require.NoError(t, put(t.Context(), db, "k", "old"))

	ctx, cancel := context.WithCancel(t.Context())
	go cancel()
	require.ErrorIs(t, db.Update(ctx, []string{"k"}, func([]safejs.Value) ([]idb.Write, error) {
		return []idb.Write{{Key: "k"}}, nil
	}), context.Canceled)
	require.ErrorIs(t, put(ctx, db, "k", "new"), context.Canceled)
	assert.Equal(t, "old", get(t, db, "k"))

	ctx, cancel = context.WithCancel(t.Context())
	go cancel() // too late: put's first wait is for the commit
	require.NoError(t, put(ctx, db, "k", "new"))
	assert.Equal(t, "new", get(t, db, "k"))
}

func TestAFailedChangeWritesNothing(t *testing.T) {
	db, failure := newDB(), errors.New("no")
	write := idb.Write{Key: "k", Value: jsx.String("v")}
	update := func(change func() ([]idb.Write, error)) error {
		return db.Update(t.Context(), []string{"k"}, func([]safejs.Value) ([]idb.Write, error) { return change() })
	}

	require.ErrorIs(t, update(func() ([]idb.Write, error) { return []idb.Write{write}, failure }), failure)
	assert.PanicsWithValue(t, failure, func() { _ = update(func() ([]idb.Write, error) { panic(failure) }) })
	err := update(func() ([]idb.Write, error) { return []idb.Write{write, {Key: "f", Value: eval("() => {}")}}, nil })
	assert.Equal(t, "DataCloneError", jsx.ErrorName(err))
	err = update(func() ([]idb.Write, error) {
		time.Sleep(time.Millisecond) // lets the transaction end
		return []idb.Write{write}, nil
	})
	assert.Equal(t, "TransactionInactiveError", jsx.ErrorName(err))
	assert.Equal(t, missing, get(t, db, "k"))
}

func TestAnAbortThatNamesNoErrorIsNotACommit(t *testing.T) {
	db := newDB()
	patch(t, "IDBTransaction.prototype.commit", `() => {}`)
	patch(t, "IDBObjectStore.prototype.put", `(store, put) => Object.assign(put(), {onsuccess: () => store.transaction.abort()})`)
	require.ErrorIs(t, put(t.Context(), db, "k", "v"), idb.ErrClosed)
	assert.Equal(t, missing, get(t, db, "k"))
}

func TestAnAbortedReadIsTriedAgain(t *testing.T) {
	db := newDB()
	require.NoError(t, put(t.Context(), db, "k", "v"))
	patch(t, "IDBObjectStore.prototype.get", `(store, get) => { const request = get(); store.transaction.abort(); return request }`)
	assert.Equal(t, "v", get(t, db, "k"))
}

func TestItReopensAfterASilentClose(t *testing.T) {
	db := newDB()
	require.NoError(t, put(t.Context(), db, "k", "v"))
	patch(t, "IDBDatabase.prototype.transaction", `(db, begin) => { db.close(); return begin() }`)
	assert.Equal(t, "v", get(t, db, "k"))
}

func TestItQuietlyMakesWayForADeletionAndReopens(t *testing.T) {
	db := newDB()
	var console strings.Builder
	defer log.SetOutput(log.Writer())
	log.SetOutput(&console)
	require.NoError(t, put(t.Context(), db, "k", "v"))
	deleted := make(chan struct{})
	idb.Remove(db.Name, func() { close(deleted) })
	<-deleted
	assert.Empty(t, console.String())
	assert.Equal(t, missing, get(t, db, "k"))
}

func TestANewerDatabaseIsRefusedAndLeftAlone(t *testing.T) {
	older := newDB()
	require.NoError(t, put(t.Context(), older, "k", "old"))
	newer := &idb.DB{Name: older.Name, Version: 2}
	require.NoError(t, put(t.Context(), newer, "k", "new"))
	require.ErrorIs(t, put(t.Context(), older, "k", "old"), idb.ErrNewer)
	assert.Equal(t, "new", get(t, newer, "k"))
}

func TestABlockedOpenFailsAndStillEndsWell(t *testing.T) {
	db := newDB()
	stubborn, err := jsx.Await(t.Context(), eval(fmt.Sprintf(
		`new Promise(done => { indexedDB.open(%[1]q).onsuccess = e => { indexedDB.deleteDatabase(%[1]q); done(e.target.result) } })`, db.Name)))
	require.NoError(t, err)

	ctx, cancel := context.WithTimeout(t.Context(), 10*time.Millisecond)
	defer cancel()
	require.ErrorIs(t, db.Open(ctx), context.DeadlineExceeded)
	require.ErrorIs(t, put(t.Context(), db, "k", "v"), idb.ErrBlocked)

	jsx.Must(stubborn.Call("close"))
	require.NoError(t, put(t.Context(), db, "k", "v"), "the database was made without its store")
}

func TestAnAbortedUpgradeIsAnErrorAndNotACrash(t *testing.T) {
	db := newDB()
	patch(t, "IDBFactory.prototype.open", `(_, open) => Object.assign(open(), {onupgradeneeded: e => e.target.transaction.abort()})`)
	require.ErrorIs(t, db.Open(t.Context()), idb.ErrClosed)
	require.NoError(t, put(t.Context(), db, "k", "v"))
}

func TestFullStorageIsNamed(t *testing.T) {
	patch(t, "IDBObjectStore.prototype.put", `() => { throw new DOMException("full", "QuotaExceededError") }`)
	assert.ErrorIs(t, put(t.Context(), newDB(), "k", "v"), idb.ErrQuota)
}

func TestMissingOrForbiddenIndexedDBIsASecurityError(t *testing.T) {
	eval(`globalThis.realIndexedDB = Object.getOwnPropertyDescriptor(globalThis, "indexedDB")`)
	defer eval(`Object.defineProperty(globalThis, "indexedDB", realIndexedDB)`)
	for _, getter := range []string{
		`() => undefined`,
		`() => { throw new DOMException("denied", "SecurityError") }`,
		`() => ({open() { throw new DOMException("denied", "SecurityError") }})`,
	} {
		eval(`Object.defineProperty(globalThis, "indexedDB", {configurable: true, get: ` + getter + `})`)
		_, err := newDB().Get(t.Context(), "k")
		require.ErrorIs(t, err, idb.ErrSecurity, getter)
		assert.Equal(t, "SecurityError", jsx.ErrorName(err), getter)
	}
}

func TestAFailedReadIsNotAMissingKeyThoughALaterOneSucceeds(t *testing.T) {
	db := newDB()
	require.NoError(t, db.Open(t.Context()))
	patch(t, "IDBObjectStore.prototype.get", `(_, get) => Object.defineProperty(get(), "error", {value: new DOMException("lost", "NotReadableError")})`)
	_, err := db.Get(t.Context(), "first", "second")
	assert.Equal(t, "NotReadableError", jsx.ErrorName(err))
}

func TestAFreezePutsOffUndecidedUpdatesAndSparesOneThatIsCommitting(t *testing.T) {
	db := newDB()
	require.NoError(t, db.Open(t.Context()))
	done := make(chan string, 3)
	update := func(key string, reads ...string) {
		go func() {
			assert.NoError(t, db.Update(t.Context(), reads, func([]safejs.Value) ([]idb.Write, error) {
				return []idb.Write{{Key: key, Value: jsx.String("v")}}, nil
			}))
			done <- key
		}()
		runtime.Gosched()
	}
	update("committing")
	update("reading", "k")
	eval(`document.dispatchEvent(new Event("freeze"))`)
	update("late")
	assert.Equal(t, "committing", <-done)
	keys, err := db.Keys(t.Context(), "", "", 100) // which comes after any write that has begun
	require.NoError(t, err)
	assert.Equal(t, []string{"committing"}, keys)

	eval(`document.dispatchEvent(new Event("resume"))`)
	assert.ElementsMatch(t, []string{"reading", "late"}, []string{<-done, <-done})
}

func TestAFreezeEndsACancelledUpdateThatIsStillReading(t *testing.T) {
	db := newDB()
	require.NoError(t, db.Open(t.Context()))
	patch(t, "IDBTransaction.prototype.abort", `(_, abort) => abort()`)
	ctx, cancel := context.WithCancel(t.Context())
	go cancel()
	require.ErrorIs(t, db.Update(ctx, []string{"k"}, nil), context.Canceled)
	eval(`document.dispatchEvent(new Event("freeze")); document.dispatchEvent(new Event("resume"))`)
	assert.Equal(t, missing, get(t, db, "k"))
}

// WebKit fires no close event when it loses its database server.
func TestItReopensAfterTheConnectionStartsFailing(t *testing.T) {
	const lost = `new DOMException("Connection to Indexed Database server lost.", "UnknownError")`
	for name, sabotage := range map[string]string{
		"at once":   `db.transaction = () => { throw ` + lost + ` }`,
		"in reads":  `spoil(db, store => { store.get = key => Object.defineProperty(IDBObjectStore.prototype.get.call(store, "none"), "error", {value: ` + lost + `}) })`,
		"in writes": `spoil(db, store => { store.put = () => { throw ` + lost + ` } })`,
	} {
		t.Run(name, func(t *testing.T) {
			db := newDB()
			patch(t, "IDBDatabase.prototype.transaction", `(db, begin) => { globalThis.db = db; return begin() }`)
			require.NoError(t, put(t.Context(), db, "k", "old"))
			eval(`globalThis.spoil = (db, change) => {
				db.transaction = (...args) => {
					const txn = IDBDatabase.prototype.transaction.apply(db, args)
					change(txn.objectStore("records"))
					return txn
				}
			};` + sabotage)
			assert.Equal(t, "old", get(t, db, "k"))
			if name == "in writes" { // only the caller knows whether a write is safe to repeat
				require.ErrorIs(t, put(t.Context(), db, "k", "new"), idb.ErrClosed)
			}
			require.NoError(t, put(t.Context(), db, "k", "new"))
			assert.Equal(t, "new", get(t, db, "k"))
		})
	}
}
