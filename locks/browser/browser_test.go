//go:build js

package browser_test

import (
	"context"
	"fmt"
	"math/rand/v2"
	"os"
	"testing"

	"github.com/hack-pad/safejs"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tabonce/tabonce/internal/browser/jsx"
	"github.com/tabonce/tabonce/locks"
	"github.com/tabonce/tabonce/locks/browser"
	"github.com/tabonce/tabonce/locks/internal/local"
	"github.com/tabonce/tabonce/locks/lockstest"
	"github.com/tabonce/tabonce/locks/remote"
)

func eval(source string) safejs.Value { return jsx.Must(jsx.Global("eval").Invoke(source)) }

func nothing(context.Context, locks.Lock) error { return nil }

func arbiterURL(t testing.TB) string {
	t.Helper()
	url := os.Getenv("TABONCE_TEST_ARBITER")
	require.NotEmpty(t, url, "TABONCE_TEST_ARBITER must name an arbiter that admits any origin, as it does under make test")
	return url
}

func openNative(t testing.TB) *locks.Manager {
	t.Helper()
	m, err := browser.Open(browser.Options{})
	require.NoError(t, err)
	require.Equal(t, locks.Native, m.Kind())
	return m
}

// openAt returns a client with a socket of its own, as another tab would have.
func openAt(t testing.TB, url string) *locks.Manager {
	t.Helper()
	m, err := browser.Open(browser.Options{URL: url, ForceArbiter: true, ClientID: fmt.Sprint(rand.Uint64())})
	require.NoError(t, err)
	require.Equal(t, locks.Server, m.Kind())
	t.Cleanup(m.Backend().(*remote.Client).Close)
	return m
}

func openArbiter(t testing.TB) *locks.Manager { return openAt(t, arbiterURL(t)) }

func openLocal(t testing.TB) *locks.Manager {
	t.Helper()
	m, err := browser.Open(browser.Options{Fallback: browser.Local, ForceFallback: true, ClientID: fmt.Sprint(rand.Uint64())})
	require.NoError(t, err)
	require.Equal(t, locks.Local, m.Kind())
	t.Cleanup(m.Backend().(*local.Client).Suspend)
	return m
}

func onEachBackEnd(t *testing.T, test func(*testing.T, func(testing.TB) *locks.Manager)) {
	t.Run("native", func(t *testing.T) { test(t, openNative) })
	t.Run("arbiter", func(t *testing.T) { test(t, openArbiter) })
	t.Run("local", func(t *testing.T) { test(t, openLocal) })
}

// follow makes a request, and returns its events.
func follow(t *testing.T, m *locks.Manager, opts locks.Options) (locks.Ticket, <-chan locks.Event) {
	events := make(chan locks.Event, 4)
	ticket := m.Backend().Enqueue(locks.Ask{Name: t.Name(), Options: opts}, func(e locks.Event) { events <- e })
	t.Cleanup(ticket.Release)
	return ticket, events
}

func TestBehaviour(t *testing.T) {
	onEachBackEnd(t, func(t *testing.T, open func(testing.TB) *locks.Manager) {
		lockstest.Run(t, func(t *testing.T) func() *locks.Manager {
			return func() *locks.Manager { return open(t) }
		})
	})
}

func TestTheSameOptionsShareABackEnd(t *testing.T) {
	open := func(opts browser.Options) *locks.Manager { return jsx.Must(browser.Open(opts)) }
	host := jsx.GoString(jsx.Global("location", "host"))
	assert.Same(t, openNative(t), open(browser.Options{URL: "/unused"}))
	forced := open(browser.Options{ForceArbiter: true})
	for _, url := range []string{"/tabonce/ws", "tabonce/ws#top", "//" + host + "/tabonce/ws", "HTTP://" + host + "/tabonce/ws", "ws://" + host + "/tabonce/ws"} {
		assert.Same(t, forced, open(browser.Options{URL: url, ForceArbiter: true}), url)
	}
	assert.NotSame(t, forced, open(browser.Options{URL: "https://" + host + "/tabonce/ws", ForceArbiter: true}))
	assert.Equal(t, locks.Devices, open(browser.Options{AcrossDevices: true}).Kind())
}

func TestABadURLIsRefusedAtOnce(t *testing.T) {
	for url, reason := range map[string]string{"http://": "is not valid", "ftp://localhost/ws": "is not http, https, ws or wss"} {
		_, err := browser.Open(browser.Options{URL: url, ForceArbiter: true})
		assert.ErrorContains(t, err, reason)
	}
}

func TestThePolyfillIsNotTakenForNative(t *testing.T) {
	require.True(t, browser.HasNative())
	defer eval(`delete navigator.locks`)
	for _, stand := range []string{`undefined`, `{[Symbol.for("tabonce.polyfill")]: true}`} {
		eval(`Object.defineProperty(navigator, "locks", {configurable: true, value: ` + stand + `})`)
		assert.False(t, browser.HasNative(), stand)
		assert.Equal(t, locks.Server, jsx.Must(browser.Open(browser.Options{})).Kind(), stand)
	}
}

func TestGoAndPlainJavaScriptAgreeOnNativeNames(t *testing.T) {
	for name, literal := range map[string]string{"\uFEFFa": `"\ufeffa"`, "": `""`, "\x00語😀": `"\0語😀"`} {
		require.NoError(t, openNative(t).Request(t.Context(), name, locks.Options{}, func(ctx context.Context, _ locks.Lock) error {
			lock, err := jsx.Await(ctx, eval(`navigator.locks.request(`+literal+`, {ifAvailable: true}, lock => lock)`))
			assert.True(t, lock.IsNull(), "%s is free", literal)
			return err
		}))
	}
}

func TestLeavingThePageEndsHoldsAndKeepsWaiters(t *testing.T) {
	onEachBackEnd(t, func(t *testing.T, open func(testing.TB) *locks.Manager) {
		m := open(t)
		_, holder := follow(t, m, locks.Options{})
		require.Equal(t, locks.Granted, (<-holder).Type)
		_, waiter := follow(t, m, locks.Options{})
		_, err := m.Query(t.Context())
		require.NoError(t, err)

		eval(`dispatchEvent(new Event("pagehide"))`)
		t.Cleanup(func() { eval(`dispatchEvent(new Event("pageshow"))`) })
		require.ErrorIs(t, (<-holder).Err, locks.ErrLost)
		_, late := follow(t, m, locks.Options{})
		ticket, withdrawn := follow(t, m, locks.Options{})
		ticket.Release()
		assert.Equal(t, locks.Released, (<-withdrawn).Type)

		// A back end that opens now has missed the event, and stands for another tab.
		if m.Kind() == locks.Native {
			_, err = jsx.Await(t.Context(), eval(fmt.Sprintf(`navigator.locks.request(%q, () => {})`, t.Name())))
		} else {
			err = open(t).Request(t.Context(), t.Name(), locks.Options{}, nothing)
		}
		require.NoError(t, err)
		assert.Empty(t, waiter)

		eval(`dispatchEvent(new Event("pageshow"))`)
		assert.Equal(t, locks.Granted, (<-waiter).Type)
		assert.Empty(t, late)
	})
}

func BenchmarkNativeCycle(b *testing.B) {
	b.Run("go", func(b *testing.B) {
		m := openNative(b)
		for b.Loop() {
			require.NoError(b, m.Request(context.Background(), "cycle", locks.Options{}, nothing))
		}
	})
	b.Run("javascript", func(b *testing.B) {
		loop := eval(`async n => { while (n--) await navigator.locks.request("cycle", () => {}) }`)
		jsx.Must(jsx.Await(b.Context(), jsx.Must(loop.Invoke(b.N))))
	})
}
