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

// A shop is an application with a table of effects, on either store.
type shop struct {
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

func (p place) openShop(ctx context.Context) (*shop, error) {
	if p.isPostgres() {
		store, err := postgres.OpenRecords(ctx, string(p))
		if err != nil {
			return nil, err
		}
		_, err = store.Pool().Exec(ctx, `SELECT pg_advisory_xact_lock(1); `+createEffects)
		return newShop(store, store, postgres.Tx(store.Pool()), func(tx postgres.Tx) statement {
			return func(sql string) (n int, err error) {
				err = tx.QueryRow(ctx, sql).Scan(&n)
				return n, err
			}
		}), err
	}
	store, err := sqlite.OpenRecords(p.file("records.db"))
	if err != nil {
		return nil, err
	}
	_, err = store.DB().ExecContext(ctx, createEffects)
	return newShop(store, store, sqlite.Tx(store.DB()), func(tx sqlite.Tx) statement {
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

func newShop[Tx any](store idempotency.Store[Tx], closer io.Closer, db Tx, on func(Tx) statement) *shop {
	quiet := func(opts idempotency.Options) idempotency.Options {
		opts.Logger = slog.New(slog.DiscardHandler)
		return opts
	}
	return &shop{
		Closer: closer, query: on(db),
		atomic: func(h handler, opts idempotency.Options) http.Handler {
			return idempotency.Atomic(store, user, func(w http.ResponseWriter, r *http.Request, tx Tx) { h(w, r, on(tx)) }, quiet(opts))
		},
		external: func(opts idempotency.Options) external { return idempotency.NewExternal(store, user, quiet(opts)) },
	}
}

func (p place) shop(t *testing.T) *shop {
	t.Helper()
	s, err := p.openShop(t.Context())
	require.NoError(t, err)
	t.Cleanup(func() { _ = s.Close() })
	return s
}

func (s *shop) wrapped(h handler, opts idempotency.Options) http.Handler {
	return s.external(opts).Wrap(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { h(w, r, s.query) }))
}

func (s *shop) effects(t *testing.T) int {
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

// order makes a request; headers are names and values.
func order(ctx context.Context, url, key, body string, headers ...string) *http.Request {
	r := httptest.NewRequestWithContext(ctx, http.MethodPost, url, strings.NewReader(body))
	r.Header.Set("User", "first")
	r.Header.Set("Idempotency-Key", key)
	for ; len(headers) > 0; headers = headers[2:] {
		r.Header.Set(headers[0], headers[1])
	}
	return r
}

// An answer is a response, read.
type answer struct {
	status int
	body   string
	header http.Header
}

func (a answer) replayed() bool { return a.header.Get("Idempotent-Replayed") == "true" }

func call(h http.Handler, r *http.Request) answer {
	w := httptest.NewRecorder()
	h.ServeHTTP(w, r)
	return answer{w.Code, w.Body.String(), w.Header()}
}
