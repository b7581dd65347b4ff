//go:build js

package jobstate_test

import (
	"context"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tabonce/tabonce/internal/browser/jsx"
	"github.com/tabonce/tabonce/locks"
	"github.com/tabonce/tabonce/locks/browser"
	"github.com/tabonce/tabonce/locks/browser/jobstate"
	"github.com/tabonce/tabonce/locks/jobs"
	"github.com/tabonce/tabonce/locks/lockstest"
)

func nativeLocks() *locks.Manager { return jsx.Must(browser.Open(browser.Options{})) }

func nativeTab() *jobs.Runner {
	return jobstate.NewRunner(nativeLocks(), jobstate.Options{Tab: unique()})
}

type ofKind struct {
	locks.Backend
	kind locks.Kind
}

func (b ofKind) Kind() locks.Kind { return b.kind }

func tabOfKind(kind locks.Kind) *jobs.Runner {
	return jobstate.NewRunner(locks.New(ofKind{lockstest.NewMemory().Tab().Backend(), kind}), jobstate.Options{})
}

func givesTab(tab *jobs.Runner) jobs.Job {
	return func(context.Context, jobs.Attempt) ([]byte, error) { return []byte(tab.Tab()), nil }
}

func listen(t *testing.T, tab *jobs.Runner) <-chan jobs.Event {
	events := make(chan jobs.Event, 100)
	t.Cleanup(tab.OnEvent(func(e jobs.Event) { events <- e }))
	return events
}

func next[T any](t *testing.T, from <-chan T) (value T) {
	t.Helper()
	select {
	case value = <-from:
	case <-time.After(10 * time.Second):
		require.FailNow(t, "nothing came")
	}
	return value
}

func TestTabsShareRecordsAndEventsOnlyWithinOneKindOfBackend(t *testing.T) {
	key, listener, native, forced := unique(), nativeTab(), nativeTab(), tabOfKind(locks.Server)
	events := listen(t, listener)
	_, err := tabOfKind(locks.Devices).IfFree(t.Context(), key, jobs.Options{}, func(context.Context, locks.Lock) error { return nil })
	require.NoError(t, err)
	for _, c := range [][2]*jobs.Runner{{forced, forced}, {native, native}, {nativeTab(), native}} {
		caller, runner := c[0], c[1]
		result, err := caller.Once(t.Context(), key, jobs.OnceOptions{}, givesTab(caller))
		require.NoError(t, err)
		assert.Equal(t, runner.Tab(), string(result.Value))
	}
	assert.Equal(t, native.Tab(), next(t, events).Tab, "the first event was of another back end")
}

func TestAFloodOfEventsArrivesWholeAndInOrder(t *testing.T) {
	const runs = 500
	tab, prefix, events := tabOfKind(locks.Memory), unique(), make(chan jobs.Event, 2*runs)
	defer tabOfKind(locks.Memory).OnEvent(func(e jobs.Event) {
		if e.Tab == tab.Tab() {
			events <- e
		}
	})()
	for i := range runs {
		_, err := tab.IfFree(t.Context(), prefix+strconv.Itoa(i), jobs.Options{}, func(context.Context, locks.Lock) error { return nil })
		require.NoError(t, err)
	}
	for i := range runs {
		for _, kind := range []jobs.EventType{jobs.Started, jobs.Completed} {
			e := next(t, events)
			require.Equal(t, []any{prefix + strconv.Itoa(i), kind}, []any{e.Key, e.Type})
		}
	}
}

func TestJobsAndWatchWorkWithoutBroadcastChannel(t *testing.T) {
	eval(`globalThis.realChannel = BroadcastChannel; globalThis.BroadcastChannel = undefined`)
	defer eval(`globalThis.BroadcastChannel = realChannel`)
	key, worker, watcher, values := unique(), nativeTab(), nativeTab(), make(chan string, 1)
	go watcher.Watch(t.Context(), key, func(value []byte, _ time.Time) { values <- string(value) }) //nolint:errcheck // ends with the test
	_, err := worker.Once(t.Context(), key, jobs.OnceOptions{}, givesTab(worker))
	require.NoError(t, err)
	assert.Equal(t, worker.Tab(), next(t, values))
}

func TestALeaderStepsDownWithinTheEventAndQueuesAgain(t *testing.T) {
	// Memory locks, so that stepping down is the Runner's doing and not the back end's.
	manager, terms := lockstest.NewMemory().Tab(), make(chan context.Context, 1)
	tab := jobstate.NewRunner(manager, jobstate.Options{})
	go tab.Lead(t.Context(), "lead", jobs.Options{}, func(ctx context.Context, _ locks.Lock) error { //nolint:errcheck // ends with the test
		terms <- ctx
		<-ctx.Done()
		eval(`globalThis.steppedDown = true`)
		return nil
	})
	for _, events := range [][2]string{
		{`document.dispatchEvent(new Event("freeze"))`, `document.dispatchEvent(new Event("resume"))`},
		{`dispatchEvent(new Event("pagehide"))`, `dispatchEvent(new Event("pageshow"))`},
	} {
		term := next(t, terms)
		inTime := eval(`new Promise(done => setTimeout(() => { globalThis.steppedDown = false; ` + events[0] + `; done(steppedDown) }))`)
		assert.True(t, jsx.Truthy(jsx.Must(jsx.Await(t.Context(), inTime))))
		assert.ErrorIs(t, context.Cause(term), jobs.ErrSuspended)
		assert.Empty(t, jsx.Must(manager.Query(t.Context())).Held)
		eval(`setTimeout(() => ` + events[1] + `)`)
	}
	next(t, terms)

	events, other := listen(t, tab), tabOfKind(locks.Memory)
	_, err := other.Once(t.Context(), unique(), jobs.OnceOptions{}, givesTab(other))
	require.NoError(t, err)
	assert.Equal(t, other.Tab(), next(t, events).Tab, "the channel was not opened again")
}

func TestAPollerWhosePageIsHiddenHandsOver(t *testing.T) {
	key, hiding := unique(), nativeTab()
	visible := jobs.New(nativeLocks(), jobs.Config{Store: jobstate.NewStore("tabonce.jobs.native")})
	visible.SetPageState(jobs.PageVisible)
	for _, tab := range []*jobs.Runner{hiding, visible} {
		events := listen(t, tab)
		go tab.Poll(t.Context(), key, jobs.PollOptions{Every: 10 * time.Millisecond}, givesTab(tab)) //nolint:errcheck // ends with the test
		if tab == visible {
			eval(`Object.defineProperty(document, "hidden", {configurable: true, value: true})
				setTimeout(() => document.dispatchEvent(new Event("visibilitychange")))`)
			t.Cleanup(func() { eval(`delete document.hidden`) })
		}
		assert.Equal(t, jobs.TookOver, next(t, events).Type)
	}
}

func TestDayIsThatOfTheStatedZone(t *testing.T) {
	at := time.Date(2030, 1, 31, 23, 30, 0, 0, time.UTC)
	for zone, want := range map[string]string{"UTC": "2030-01-31", "Europe/Paris": "2030-02-01", "America/Lima": "2030-01-31"} {
		day, err := jobstate.Day(at, zone)
		require.NoError(t, err)
		assert.Equal(t, want, day)
	}
	for _, zone := range []string{"", "Europe/Atlantis"} {
		_, err := jobstate.Day(at, zone)
		assert.ErrorIs(t, err, locks.ErrInvalid)
	}
}
