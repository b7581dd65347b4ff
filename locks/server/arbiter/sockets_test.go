//go:build !js

package arbiter_test

import (
	"context"
	"crypto/rand"
	"net/http"
	"net/http/httptest"
	"runtime"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/coder/websocket"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tabonce/tabonce/locks"
	"github.com/tabonce/tabonce/locks/internal/test/testbed"
	"github.com/tabonce/tabonce/locks/lockstest"
	"github.com/tabonce/tabonce/locks/remote"
	"github.com/tabonce/tabonce/locks/server/arbiter"
)

// serve starts an arbiter on a real socket, in real time.
func serve(tb testing.TB, store arbiter.Store, cfg arbiter.Config) *httptest.Server {
	tb.Helper()
	cfg.Lease = time.Minute // a slow machine must not look like a lost tab
	a, err := arbiter.New(store, cfg)
	require.NoError(tb, err)
	server := httptest.NewServer(a)
	tb.Cleanup(func() {
		assert.NoError(tb, a.Shutdown(context.Background()))
		server.Close()
	})
	return server
}

func connect(tb testing.TB, transport remote.WebSocket) *locks.Manager {
	client := remote.New(remote.Config{Transport: transport})
	tb.Cleanup(client.Close)
	return locks.New(client)
}

func nothing(context.Context, locks.Lock) error { return nil }

func TestBehavesLikeWebLocks(t *testing.T) {
	for name, replicas := range map[string]int{"alone": 1, "as three replicas": 3} {
		t.Run(name, func(t *testing.T) {
			disk := testbed.NewDisk(replicas > 1)
			var urls []string
			for range replicas {
				urls = append(urls, serve(t, disk.Mount(), arbiter.Config{}).URL)
			}
			lockstest.Run(t, func(t *testing.T) func() *locks.Manager {
				scope, opened := rand.Text(), 0
				return func() *locks.Manager {
					opened++
					return connect(t, remote.WebSocket{URL: urls[opened%replicas], Scope: scope})
				}
			})
		})
	}
}

func TestFourTabsCountTo800(t *testing.T) {
	url := serve(t, testbed.NewDisk(false).Mount(), arbiter.Config{}).URL
	var counter atomic.Int32
	var tabs sync.WaitGroup
	for range 4 {
		tab := connect(t, remote.WebSocket{URL: url, Scope: "browser"})
		tabs.Go(func() {
			for range 200 {
				assert.NoError(t, tab.Request(t.Context(), "counter", exclusive, func(context.Context, locks.Lock) error {
					seen := counter.Load()
					runtime.Gosched()
					counter.Store(seen + 1)
					return nil
				}))
			}
		})
	}
	tabs.Wait()
	assert.EqualValues(t, 800, counter.Load())
}

func TestAPlainRequestLearnsThatThisIsAnArbiter(t *testing.T) {
	run(t, func(b *testbed.Cluster) {
		w := httptest.NewRecorder()
		b.Arbiter(0).ServeHTTP(w, httptest.NewRequestWithContext(b.Context(), http.MethodGet, "/tabonce/ws", nil))
		assert.Equal(b, http.StatusUpgradeRequired, w.Code)
		assert.Equal(b, "2", w.Header().Get("Tabonce-Protocol"))
		assert.Equal(b, "Tabonce-Protocol", w.Header().Get("Access-Control-Expose-Headers"))
	})
}

func TestAWrongURLFailsAWaitingRequestWithItsCause(t *testing.T) {
	mux := http.NewServeMux()
	mux.HandleFunc("/chat", func(w http.ResponseWriter, r *http.Request) {
		if conn, err := websocket.Accept(w, r, nil); err == nil {
			_ = conn.Write(r.Context(), websocket.MessageText, []byte("welcome to the chat"))
			_ = conn.Close(websocket.StatusNormalClosure, "")
		}
	})
	server := httptest.NewServer(mux)
	defer server.Close()
	for url, cause := range map[string]string{server.URL + "/nothing": "404", server.URL + "/chat": "not an arbiter", "/tabonce/ws": "not absolute"} {
		err := connect(t, remote.WebSocket{URL: url, Scope: "browser"}).Request(t.Context(), "job", exclusive, nothing)
		require.ErrorIs(t, err, locks.ErrUnavailable)
		require.ErrorContains(t, err, cause)
	}
}
