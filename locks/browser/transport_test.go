//go:build js

package browser_test

import (
	"strings"
	"testing"

	"github.com/hack-pad/safejs"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tabonce/tabonce/internal/browser/jsx"
	"github.com/tabonce/tabonce/locks"
	"github.com/tabonce/tabonce/locks/browser"
	"github.com/tabonce/tabonce/locks/browser/internal/idb"
	"github.com/tabonce/tabonce/locks/remote"
)

func deleteScope(t *testing.T) {
	t.Helper()
	_, err := jsx.Await(t.Context(), eval(`new Promise(onsuccess => indexedDB.deleteDatabase("tabonce.scope").onsuccess = onsuccess)`))
	require.NoError(t, err)
}

func TestFirstTabsAgreeOnOneScope(t *testing.T) {
	deleteScope(t)
	var tabs []<-chan locks.Event
	for range 10 {
		_, events := follow(t, openArbiter(t), locks.Options{IfAvailable: true})
		tabs = append(tabs, events)
	}
	granted := 0
	for _, events := range tabs {
		if (<-events).Type == locks.Granted {
			granted++
		}
	}
	assert.Equal(t, 1, granted)
}

func TestOpenTabsRestoreADeletedScope(t *testing.T) {
	ticket, holder := follow(t, openArbiter(t), locks.Options{})
	require.Equal(t, locks.Granted, (<-holder).Type)
	_, waiter := follow(t, openArbiter(t), locks.Options{})

	deleteScope(t)
	require.ErrorIs(t, openArbiter(t).Request(t.Context(), t.Name(), locks.Options{IfAvailable: true}, nothing), locks.ErrBusy)
	assert.Empty(t, waiter)
	ticket.Release()
	assert.Equal(t, locks.Released, (<-holder).Type)
	assert.Equal(t, locks.Granted, (<-waiter).Type)
}

func TestACorruptScopeIsReplacedAndANewerOneRefused(t *testing.T) {
	require.NoError(t, (&idb.DB{Name: "tabonce.scope", Version: 1}).Update(t.Context(), nil, func([]safejs.Value) ([]idb.Write, error) {
		return []idb.Write{{Key: "id", Value: eval(`10n`)}}, nil
	}))
	require.NoError(t, openArbiter(t).Request(t.Context(), t.Name(), locks.Options{}, nothing))

	defer deleteScope(t)
	require.NoError(t, (&idb.DB{Name: "tabonce.scope", Version: 2}).Open(t.Context()))
	assert.ErrorIs(t, openArbiter(t).Request(t.Context(), t.Name(), locks.Options{}, nothing), idb.ErrNewer)
}

func TestWithoutIndexedDBNothingRuns(t *testing.T) {
	eval(`globalThis.realIndexedDB = Object.getOwnPropertyDescriptor(globalThis, "indexedDB"); delete globalThis.indexedDB`)
	defer eval(`Object.defineProperty(globalThis, "indexedDB", realIndexedDB)`)
	err := openArbiter(t).Request(t.Context(), t.Name(), locks.Options{}, nothing)
	require.ErrorIs(t, err, locks.ErrUnavailable)
	assert.Equal(t, "SecurityError", jsx.ErrorName(err))

	// Locks across devices need no id, so it is the arbiter that turns this down.
	devices := jsx.Must(browser.Open(browser.Options{URL: arbiterURL(t), AcrossDevices: true}))
	assert.ErrorIs(t, devices.Request(t.Context(), t.Name(), locks.Options{}, nothing), remote.ErrRefused)
}

func TestAWaiterIsToldThatNoArbiterIsMounted(t *testing.T) {
	err := openAt(t, "/nowhere").Request(t.Context(), t.Name(), locks.Options{}, nothing)
	require.ErrorIs(t, err, locks.ErrUnavailable)
	assert.ErrorContains(t, err, "no arbiter is mounted at http://")
}

func TestFramesOfEverySizeArriveWhole(t *testing.T) {
	m := openArbiter(t)
	for length := 200; length < 300; length++ {
		name := strings.Repeat("n", length)
		granted := make(chan locks.Event, 2)
		ticket := m.Backend().Enqueue(locks.Ask{Name: name}, func(e locks.Event) { granted <- e })
		<-granted
		snapshot, err := m.Query(t.Context())
		require.NoError(t, err)
		require.Len(t, snapshot.Held, 1)
		require.Equal(t, name, snapshot.Held[0].Name)
		ticket.Release()
	}
}

func TestWatchStateFollowsTheConnectionUntilStopped(t *testing.T) {
	m := openArbiter(t)
	var states []remote.State
	stop := browser.WatchState(m, func(s remote.State) { states = append(states, s) })
	require.NoError(t, m.Request(t.Context(), t.Name(), locks.Options{}, nothing))
	stop()
	m.Backend().(*remote.Client).Close()
	assert.Equal(t, []remote.State{remote.Idle, remote.Connecting, remote.Connected}, states)
}
