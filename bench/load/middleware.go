//go:build unix

package main

import (
	"context"
	"crypto/rand"
	"fmt"
	"io"
	"net/http"
	"path/filepath"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/tabonce/tabonce/locks/server/idempotency"
	"github.com/tabonce/tabonce/locks/server/postgres"
	"github.com/tabonce/tabonce/locks/server/sqlite"
)

const (
	requestsPerRound = 1000
	insertOrder      = `INSERT INTO orders (body) VALUES ($1)`
)

// orderHandlers take orders by the same code, with and without the middleware.
// In plain the write is a single statement that commits by itself. In floor it has
// a transaction around it, as it must to commit along with anything else.
type orderHandlers struct{ plain, floor, guarded http.Handler }

func newHandlers[Tx any](store idempotency.Store[Tx], db Tx, transact func(context.Context, func(Tx)) error, insert func(context.Context, Tx, string) error) orderHandlers {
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
	return orderHandlers{
		plain: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { order(w, r, db) }),
		floor: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if err := transact(r.Context(), func(tx Tx) { order(w, r, tx) }); err != nil {
				panic(err) // the status has been written
			}
		}),
		guarded: idempotency.Atomic(store, user, order, idempotency.Options{}),
	}
}

func sqliteHandlers(ctx context.Context, r *rig) (orderHandlers, error) {
	dir, err := r.folder()
	if err != nil {
		return orderHandlers{}, err
	}
	store, err := sqlite.OpenRecords(filepath.Join(dir, "shop.db"))
	if err != nil {
		return orderHandlers{}, err
	}
	r.onClose(func() { _ = store.Close() })
	_, err = store.DB().ExecContext(ctx, `CREATE TABLE orders (id INTEGER PRIMARY KEY, body TEXT)`)
	transact := func(ctx context.Context, work func(sqlite.Tx)) error {
		tx, err := store.DB().BeginTx(ctx, nil)
		if err != nil {
			return err
		}
		work(tx)
		return tx.Commit()
	}
	return newHandlers[sqlite.Tx](store, store.DB(), transact, func(ctx context.Context, tx sqlite.Tx, body string) error {
		_, err := tx.ExecContext(ctx, insertOrder, body)
		return err
	}), err
}

func postgresHandlers(ctx context.Context, r *rig) (orderHandlers, error) {
	url, err := r.startPostgres(ctx)
	if err != nil {
		return orderHandlers{}, err
	}
	store, err := postgres.OpenRecords(ctx, url)
	if err != nil {
		return orderHandlers{}, err
	}
	r.onClose(func() { _ = store.Close() })
	_, err = store.Pool().Exec(ctx, `CREATE TABLE orders (id bigserial PRIMARY KEY, body text)`)
	transact := func(ctx context.Context, work func(postgres.Tx)) error {
		return pgx.BeginFunc(ctx, store.Pool(), func(tx pgx.Tx) error {
			work(tx)
			return nil
		})
	}
	return newHandlers[postgres.Tx](store, store.Pool(), transact, func(ctx context.Context, tx postgres.Tx, body string) error {
		_, err := tx.Exec(ctx, insertOrder, body)
		return err
	}), err
}

// timeMiddleware gives the median time of each kind of request, made one at a time over HTTP.
func timeMiddleware(ctx context.Context, r *rig) (series, error) {
	figures := series{}
	for database, open := range map[string]func(context.Context, *rig) (orderHandlers, error){"SQLite": sqliteHandlers, "PostgreSQL": postgresHandlers} {
		s, err := open(ctx, r)
		if err != nil {
			return nil, err
		}
		guarded := r.serve(s.guarded)
		endpoints := []endpoint{{"plain", r.serve(s.plain)}, {"floor", r.serve(s.floor)}, {"first", guarded}, {"replay", guarded}}
		for range rounds {
			times, err := timeRequests(ctx, endpoints)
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

type endpoint struct{ kind, url string }

func timeRequests(ctx context.Context, endpoints []endpoint) (map[string][]time.Duration, error) {
	times := map[string][]time.Duration{}
	for range requestsPerRound {
		key := rand.Text()
		for _, endpoint := range endpoints {
			began := time.Now()
			replayed, err := post(ctx, endpoint.url, key)
			if err != nil {
				return nil, err
			}
			times[endpoint.kind] = append(times[endpoint.kind], time.Since(began))
			if replayed != (endpoint.kind == "replay") {
				return nil, fmt.Errorf("a %s request had Idempotent-Replayed: %t", endpoint.kind, replayed)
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
