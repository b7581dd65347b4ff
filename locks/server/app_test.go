//go:build unix

package server_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tabonce/tabonce/locks"
	"github.com/tabonce/tabonce/locks/server/idempotency"
	"github.com/tabonce/tabonce/locks/server/postgres"
	"github.com/tabonce/tabonce/locks/server/sqlite"
)

// A testApp is an application with a table of effects, on either store.
type testApp struct {
	io.Closer
	atomic   func(handler, idempotency.Options) http.Handler
	external func(idempotency.Options) external
	query    statement // outside any transaction
}

type (
	// A statement runs SQL that gives one number.
	statement func(sql string) (int, error)
	handler   func(w http.ResponseWriter, r *http.Request, query statement)
	external  interface {
		Wrap(http.Handler) http.Handler
		Unknown(context.Context) ([]idempotency.Key, error)
		Settle(context.Context, idempotency.Key, *idempotency.Response) error
	}
)

const (
	createEffects = `CREATE TABLE IF NOT EXISTS effects (n integer NOT NULL)`
	addEffect     = `INSERT INTO effects SELECT count(*) + 1 FROM effects RETURNING n`
)

func (loc location) openApp(ctx context.Context) (*testApp, error) {
	if loc.isPostgres() {
		store, err := postgres.OpenRecords(ctx, string(loc))
		if err != nil {
			return nil, err
		}
		_, err = store.Pool().Exec(ctx, `SELECT pg_advisory_xact_lock(1); `+createEffects)
		return newApp(store, store, postgres.Tx(store.Pool()), func(tx postgres.Tx) statement {
			return func(sql string) (n int, err error) {
				err = tx.QueryRow(ctx, sql).Scan(&n)
				return n, err
			}
		}), err
	}
	store, err := sqlite.OpenRecords(loc.file("records.db"))
	if err != nil {
		return nil, err
	}
	_, err = store.DB().ExecContext(ctx, createEffects)
	return newApp(store, store, sqlite.Tx(store.DB()), func(tx sqlite.Tx) statement {
		return func(sql string) (n int, err error) {
			err = tx.QueryRowContext(ctx, sql).Scan(&n)
			return n, err
		}
	}), err
}

func user(r *http.Request) (string, error) {
	switch r.Header.Get("Sessions") {
	case "down":
		return "", fmt.Errorf("%w: the session table is down", locks.ErrUnavailable)
	case "expired":
		return "", errors.New("the session has expired")
	}
	return r.Header.Get("User"), nil
}

func newApp[Tx any](store idempotency.Store[Tx], closer io.Closer, db Tx, on func(Tx) statement) *testApp {
	quiet := func(opts idempotency.Options) idempotency.Options {
		opts.Logger = slog.New(slog.DiscardHandler)
		return opts
	}
	return &testApp{
		Closer: closer, query: on(db),
		atomic: func(h handler, opts idempotency.Options) http.Handler {
			return idempotency.Atomic(store, user, func(w http.ResponseWriter, r *http.Request, tx Tx) { h(w, r, on(tx)) }, quiet(opts))
		},
		external: func(opts idempotency.Options) external { return idempotency.NewExternal(store, user, quiet(opts)) },
	}
}

func (loc location) app(t *testing.T) *testApp {
	t.Helper()
	s, err := loc.openApp(t.Context())
	require.NoError(t, err)
	t.Cleanup(func() { _ = s.Close() })
	return s
}

func (s *testApp) wrapped(h handler, opts idempotency.Options) http.Handler {
	return s.external(opts).Wrap(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { h(w, r, s.query) }))
}

func (s *testApp) effects(t *testing.T) int {
	t.Helper()
	n, err := s.query(`SELECT count(*) FROM effects`)
	require.NoError(t, err)
	return n
}

func report(w http.ResponseWriter, _ *http.Request, query statement) {
	n, err := query(addEffect)
	if err != nil {
		http.Error(w, err.Error(), http.StatusInternalServerError)
		return
	}
	w.WriteHeader(http.StatusCreated)
	fmt.Fprint(w, "report ", n)
}

// newRequest makes a POST; headers are names and values.
func newRequest(ctx context.Context, url, key, body string, headers ...string) *http.Request {
	r := httptest.NewRequestWithContext(ctx, http.MethodPost, url, strings.NewReader(body))
	r.Header.Set("User", "first")
	r.Header.Set("Idempotency-Key", key)
	for ; len(headers) > 0; headers = headers[2:] {
		r.Header.Set(headers[0], headers[1])
	}
	return r
}

// A response is an http.Response with its body read.
type response struct {
	status int
	body   string
	header http.Header
}

func (r response) replayed() bool { return r.header.Get("Idempotent-Replayed") == "true" }

func send(h http.Handler, r *http.Request) response {
	w := httptest.NewRecorder()
	h.ServeHTTP(w, r)
	return response{w.Code, w.Body.String(), w.Header()}
}
