//go:build unix

package main

import (
	"context"
	"crypto/rand"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"time"

	"github.com/tabonce/tabonce/locks/server/idempotency"
	"github.com/tabonce/tabonce/locks/server/postgres"
	"github.com/tabonce/tabonce/locks/server/sqlite"
)

const (
	callsPerRound = 1000
	insertOrder   = `INSERT INTO orders (body) VALUES ($1)`
)

// A shop takes orders by the same handler, with and without the middleware.
// Without, the write is a single statement that commits by itself.
type shop struct{ plain, guarded http.Handler }

func newShop[Tx any](store idempotency.Store[Tx], db Tx, insert func(context.Context, Tx, string) error) shop {
	order := func(w http.ResponseWriter, r *http.Request, tx Tx) {
		body, err := io.ReadAll(r.Body)
		if err == nil {
			err = insert(r.Context(), tx, string(body))
		}
		if err != nil {
			http.Error(w, err.Error(), http.StatusInternalServerError)
			return
		}
		_, _ = io.WriteString(w, `{"status":"accepted"}`)
	}
	user := func(*http.Request) (string, error) { return "user", nil }
	return shop{
		plain:   http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { order(w, r, db) }),
		guarded: idempotency.Atomic(store, user, order, idempotency.Options{}),
	}
}

func sqliteShop(ctx context.Context, l *lab) (shop, error) {
	dir, err := l.folder()
	if err != nil {
		return shop{}, err
	}
	store, err := sqlite.OpenRecords(filepath.Join(dir, "shop.db"))
	if err != nil {
		return shop{}, err
	}
	l.later(func() { _ = store.Close() })
	_, err = store.DB().ExecContext(ctx, `CREATE TABLE orders (id INTEGER PRIMARY KEY, body TEXT)`)
	return newShop[sqlite.Tx](store, store.DB(), func(ctx context.Context, tx sqlite.Tx, body string) error {
		_, err := tx.ExecContext(ctx, insertOrder, body)
		return err
	}), err
}

func postgresShop(ctx context.Context, l *lab) (shop, error) {
	url, err := l.startPostgres(ctx)
	if err != nil {
		return shop{}, err
	}
	store, err := postgres.OpenRecords(ctx, url)
	if err != nil {
		return shop{}, err
	}
	l.later(func() { _ = store.Close() })
	_, err = store.Pool().Exec(ctx, `CREATE TABLE orders (id bigserial PRIMARY KEY, body text)`)
	return newShop[postgres.Tx](store, store.Pool(), func(ctx context.Context, tx postgres.Tx, body string) error {
		_, err := tx.Exec(ctx, insertOrder, body)
		return err
	}), err
}

// timeMiddleware gives the median time of each kind of call, made one at a time over HTTP.
func timeMiddleware(ctx context.Context, l *lab) (series, error) {
	figures := series{}
	for database, open := range map[string]func(context.Context, *lab) (shop, error){"SQLite": sqliteShop, "PostgreSQL": postgresShop} {
		s, err := open(ctx, l)
		if err != nil {
			return nil, err
		}
		plain, guarded := httptest.NewServer(s.plain), httptest.NewServer(s.guarded)
		l.later(plain.Close)
		l.later(guarded.Close)
		for range rounds {
			times, err := timeCalls(ctx, plain.URL, guarded.URL)
			if err != nil {
				return nil, fmt.Errorf("%s: %w", database, err)
			}
			for kind, taken := range times {
				figures.add(database+" "+kind, percentile(taken, 50))
			}
		}
	}
	return figures, nil
}

func timeCalls(ctx context.Context, plain, guarded string) (map[string][]time.Duration, error) {
	times := map[string][]time.Duration{}
	for range callsPerRound {
		key := rand.Text()
		for _, call := range []struct{ kind, url string }{{"plain", plain}, {"first", guarded}, {"replay", guarded}} {
			began := time.Now()
			replayed, err := post(ctx, call.url, key)
			if err != nil {
				return nil, err
			}
			times[call.kind] = append(times[call.kind], time.Since(began))
			if replayed != (call.kind == "replay") {
				return nil, fmt.Errorf("a %s call had Idempotent-Replayed: %t", call.kind, replayed)
			}
		}
	}
	return times, nil
}

func post(ctx context.Context, url, key string) (replayed bool, err error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, url, strings.NewReader(`{"item":"tea","quantity":2}`))
	if err != nil {
		return false, err
	}
	request.Header.Set("Idempotency-Key", key)
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return false, err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if response.StatusCode != http.StatusOK {
		return false, fmt.Errorf("%s: %s", response.Status, body)
	}
	return response.Header.Get("Idempotent-Replayed") != "", err
}
