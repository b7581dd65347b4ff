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
	inEachForm(t, func(t *testing.T, s *shop, guard func(handler, idempotency.Options) http.Handler) {
		mux := http.NewServeMux()
		mux.Handle("POST /reports", guard(report, usual))
		h := s.external(usual).Wrap(mux)
		assert.Equal(t, answer{201, "report 1", http.Header{}}, call(h, order(t.Context(), "/reports", "k", "")))
		for _, h := range []http.Handler{h, mux} { // also once the outer one is taken away
			assert.Equal(t, answer{201, "report 1", http.Header{"Idempotent-Replayed": {"true"}}}, call(h, order(t.Context(), "/reports", "k", "")))
		}
		assert.Equal(t, 1, s.effects(t))
	})
}

func TestExternalKeepsNoFailureOfAnAtomicRoute(t *testing.T) {
	onEachStore(t, func(t *testing.T, where place) {
		s := where.shop(t)
		failing := s.atomic(func(w http.ResponseWriter, _ *http.Request, query statement) {
			_, _ = query(addEffect)
			w.WriteHeader(http.StatusBadGateway)
		}, usual)
		for _, outer := range []*shop{s, where.shop(t)} { // the same database, opened twice
			assert.Equal(t, answer{502, "", http.Header{}}, call(outer.external(usual).Wrap(failing), order(t.Context(), "/reports", "k", "12")))
		}
		small := s.atomic(report, idempotency.Options{BodyBytes: 1})
		assert.Equal(t, 413, call(s.external(usual).Wrap(small), order(t.Context(), "/reports", "k", "12")).status)
		assert.Equal(t, "report 1", call(s.external(usual).Wrap(s.atomic(report, usual)), order(t.Context(), "/reports", "k", "12")).body)
	})
}

func TestAnAtomicRouteIsNotRepeatedThoughExternalForgetsIt(t *testing.T) {
	onEachStore(t, func(t *testing.T, where place) {
		s := where.shop(t)
		route := s.atomic(report, usual)
		h := s.external(usual).Wrap(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			route.ServeHTTP(w, r)
			idempotency.NothingHappened(r) // as after a commit whose answer was lost
		}))
		for range 2 {
			assert.Equal(t, "report 1", call(h, order(t.Context(), "/reports", "k", "")).body)
		}
	})
}

func TestAGuardedRouteInsideAtomicIsRefusedAndDoesNotHang(t *testing.T) {
	inEachForm(t, func(t *testing.T, s *shop, guard func(handler, idempotency.Options) http.Handler) {
		route, answers := guard(report, usual), make(chan answer, 1)
		h := s.atomic(func(w http.ResponseWriter, r *http.Request, _ statement) { route.ServeHTTP(w, r) }, usual)
		go func() { answers <- call(h, order(t.Context(), "/reports", "k", "")) }()
		assertProblem(t, receive(t, "a refusal", answers), 500, "cannot be guarded")
		require.Zero(t, s.effects(t))
	})
}

func TestExternalKeepsNoRefusalOfAGuardedRoute(t *testing.T) {
	inEachForm(t, func(t *testing.T, s *shop, guard func(handler, idempotency.Options) http.Handler) {
		route, sessions := guard(report, usual), "down"
		h := s.external(usual).Wrap(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			r.Header.Set("Sessions", sessions) // so only the second lookup fails
			route.ServeHTTP(w, r)
		}))
		assertProblem(t, call(h, order(t.Context(), "/reports", "k", "")), 503, "Retry with the same key")
		sessions = "up"
		assert.Equal(t, "report 1", call(h, order(t.Context(), "/reports", "k", "")).body)
	})
}

func TestNothingHappenedReachesAnOuterExternalWithAnotherPrincipal(t *testing.T) {
	onEachStore(t, func(t *testing.T, where place) {
		s := where.shop(t)
		send := func(h handler) answer {
			return call(s.wrapped(func(w http.ResponseWriter, r *http.Request, _ statement) {
				r.Header.Set("User", "tenant/first")
				s.wrapped(h, usual).ServeHTTP(w, r)
			}, usual), order(t.Context(), "/reports", "k", ""))
		}
		assert.Equal(t, 502, send(func(w http.ResponseWriter, r *http.Request, _ statement) {
			idempotency.NothingHappened(r)
			w.WriteHeader(http.StatusBadGateway)
		}).status)
		assert.Equal(t, "report 1", send(report).body)
		assert.True(t, send(report).replayed())
	})
}

func TestAPanicInAnAtomicRouteLeavesNoUnknownOutcome(t *testing.T) {
	onEachStore(t, func(t *testing.T, where place) {
		s := where.shop(t)
		broken := s.atomic(func(http.ResponseWriter, *http.Request, statement) { panic("broken") }, usual)
		assert.Panics(t, func() { call(s.external(usual).Wrap(broken), order(t.Context(), "/reports", "k", "")) })
		assert.Equal(t, "report 1", call(s.external(usual).Wrap(s.atomic(report, usual)), order(t.Context(), "/reports", "k", "")).body)
	})
}

func TestExternalKeepsItsOwnEffectThoughARouteThatItCallsFails(t *testing.T) {
	inEachForm(t, func(t *testing.T, s *shop, guard func(handler, idempotency.Options) http.Handler) {
		route := guard(func(w http.ResponseWriter, _ *http.Request, _ statement) { w.WriteHeader(http.StatusNotFound) }, usual)
		for key, c := range map[string]struct {
			path, key string
			status    int
		}{"goes on": {"/charge", "goes on", 200}, "other path": {"/receipts", "other path", 502}, "other key": {"/charge", "receipt", 502}} {
			h := s.wrapped(func(w http.ResponseWriter, r *http.Request, query statement) {
				_, _ = query(addEffect)
				call(route, order(r.Context(), c.path, c.key, ""))
				w.WriteHeader(c.status)
			}, usual)
			call(h, order(t.Context(), "/charge", key, ""))
			assert.True(t, call(h, order(t.Context(), "/charge", key, "")).replayed(), key)
		}
		assert.Equal(t, 3, s.effects(t))
	})
}

func TestExternalKeepsTheFailureOfAnExternalRoute(t *testing.T) {
	onEachStore(t, func(t *testing.T, where place) {
		s := where.shop(t)
		h := s.external(usual).Wrap(s.wrapped(func(w http.ResponseWriter, _ *http.Request, query statement) {
			_, _ = query(addEffect)
			w.WriteHeader(http.StatusBadGateway)
		}, usual))
		for range 2 {
			assert.Equal(t, 502, call(h, order(t.Context(), "/charge", "k", "")).status)
		}
		assert.Equal(t, 1, s.effects(t))
	})
}
