//go:build unix

package server_test

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tabonce/tabonce/locks/server/idempotency"
)

func TestAGuardedRouteInsideExternalRunsOnce(t *testing.T) {
	inEachForm(t, func(t *testing.T, s *testApp, guard func(handler, idempotency.Options) http.Handler) {
		mux := http.NewServeMux()
		mux.Handle("POST /reports", guard(report, defaults))
		h := s.external(defaults).Wrap(mux)
		assert.Equal(t, response{201, "report 1", http.Header{}}, send(h, newRequest(t.Context(), "/reports", "k", "")))
		for _, h := range []http.Handler{h, mux} { // also once the outer one is taken away
			assert.Equal(t, response{201, "report 1", http.Header{"Idempotent-Replayed": {"true"}}}, send(h, newRequest(t.Context(), "/reports", "k", "")))
		}
		assert.Equal(t, 1, s.effects(t))
	})
}

func TestExternalKeepsNoFailureOfAnAtomicRoute(t *testing.T) {
	onEachStore(t, func(t *testing.T, where location) {
		s := where.app(t)
		failing := s.atomic(func(w http.ResponseWriter, _ *http.Request, query statement) {
			_, _ = query(addEffect)
			w.WriteHeader(http.StatusBadGateway)
		}, defaults)
		for _, outer := range []*testApp{s, where.app(t)} { // the same database, opened twice
			assert.Equal(t, response{502, "", http.Header{}}, send(outer.external(defaults).Wrap(failing), newRequest(t.Context(), "/reports", "k", "12")))
		}
		small := s.atomic(report, idempotency.Options{BodyBytes: 1})
		assert.Equal(t, 413, send(s.external(defaults).Wrap(small), newRequest(t.Context(), "/reports", "k", "12")).status)
		assert.Equal(t, "report 1", send(s.external(defaults).Wrap(s.atomic(report, defaults)), newRequest(t.Context(), "/reports", "k", "12")).body)
	})
}

func TestAnAtomicRouteIsNotRepeatedThoughExternalForgetsIt(t *testing.T) {
	onEachStore(t, func(t *testing.T, where location) {
		s := where.app(t)
		route := s.atomic(report, defaults)
		h := s.external(defaults).Wrap(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			route.ServeHTTP(w, r)
			idempotency.NothingHappened(r) // as after a commit whose answer was lost
		}))
		for range 2 {
			assert.Equal(t, "report 1", send(h, newRequest(t.Context(), "/reports", "k", "")).body)
		}
	})
}

func TestAGuardedRouteInsideAtomicIsRefusedAndDoesNotHang(t *testing.T) {
	inEachForm(t, func(t *testing.T, s *testApp, guard func(handler, idempotency.Options) http.Handler) {
		route, answers := guard(report, defaults), make(chan response, 1)
		h := s.atomic(func(w http.ResponseWriter, r *http.Request, _ statement) { route.ServeHTTP(w, r) }, defaults)
		go func() { answers <- send(h, newRequest(t.Context(), "/reports", "k", "")) }()
		assertProblem(t, receive(t, "a refusal", answers), 500, "cannot be guarded")
		require.Zero(t, s.effects(t))
	})
}

func TestExternalKeepsNoRefusalOfAGuardedRoute(t *testing.T) {
	inEachForm(t, func(t *testing.T, s *testApp, guard func(handler, idempotency.Options) http.Handler) {
		route, sessions := guard(report, defaults), "down"
		h := s.external(defaults).Wrap(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			r.Header.Set("Sessions", sessions) // so only the second lookup fails
			route.ServeHTTP(w, r)
		}))
		assertProblem(t, send(h, newRequest(t.Context(), "/reports", "k", "")), 503, "Retry with the same key")
		sessions = "up"
		assert.Equal(t, "report 1", send(h, newRequest(t.Context(), "/reports", "k", "")).body)
	})
}

func TestNothingHappenedReachesAnOuterExternalWithAnotherPrincipal(t *testing.T) {
	onEachStore(t, func(t *testing.T, where location) {
		s := where.app(t)
		post := func(h handler) response {
			return send(s.wrapped(func(w http.ResponseWriter, r *http.Request, _ statement) {
				r.Header.Set("User", "tenant/first")
				s.wrapped(h, defaults).ServeHTTP(w, r)
			}, defaults), newRequest(t.Context(), "/reports", "k", ""))
		}
		assert.Equal(t, 502, post(func(w http.ResponseWriter, r *http.Request, _ statement) {
			idempotency.NothingHappened(r)
			w.WriteHeader(http.StatusBadGateway)
		}).status)
		assert.Equal(t, "report 1", post(report).body)
		assert.True(t, post(report).replayed())
	})
}

func TestAPanicInAnAtomicRouteLeavesNoUnknownOutcome(t *testing.T) {
	onEachStore(t, func(t *testing.T, where location) {
		s := where.app(t)
		broken := s.atomic(func(http.ResponseWriter, *http.Request, statement) { panic("broken") }, defaults)
		assert.Panics(t, func() { send(s.external(defaults).Wrap(broken), newRequest(t.Context(), "/reports", "k", "")) })
		assert.Equal(t, "report 1", send(s.external(defaults).Wrap(s.atomic(report, defaults)), newRequest(t.Context(), "/reports", "k", "")).body)
	})
}

func TestExternalKeepsItsOwnEffectThoughARouteThatItCallsFails(t *testing.T) {
	inEachForm(t, func(t *testing.T, s *testApp, guard func(handler, idempotency.Options) http.Handler) {
		route := guard(func(w http.ResponseWriter, _ *http.Request, _ statement) { w.WriteHeader(http.StatusNotFound) }, defaults)
		for key, c := range map[string]struct {
			path, key string
			status    int
		}{"goes on": {"/charge", "goes on", 200}, "other path": {"/receipts", "other path", 502}, "other key": {"/charge", "receipt", 502}} {
			h := s.wrapped(func(w http.ResponseWriter, r *http.Request, query statement) {
				_, _ = query(addEffect)
				send(route, newRequest(r.Context(), c.path, c.key, ""))
				w.WriteHeader(c.status)
			}, defaults)
			send(h, newRequest(t.Context(), "/charge", key, ""))
			assert.True(t, send(h, newRequest(t.Context(), "/charge", key, "")).replayed(), key)
		}
		assert.Equal(t, 3, s.effects(t))
	})
}

func TestExternalKeepsTheFailureOfAnExternalRoute(t *testing.T) {
	onEachStore(t, func(t *testing.T, where location) {
		s := where.app(t)
		h := s.external(defaults).Wrap(s.wrapped(func(w http.ResponseWriter, _ *http.Request, query statement) {
			_, _ = query(addEffect)
			w.WriteHeader(http.StatusBadGateway)
		}, defaults))
		for range 2 {
			assert.Equal(t, 502, send(h, newRequest(t.Context(), "/charge", "k", "")).status)
		}
		assert.Equal(t, 1, s.effects(t))
	})
}
