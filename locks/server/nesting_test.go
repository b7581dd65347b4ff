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
