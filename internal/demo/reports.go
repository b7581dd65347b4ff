package demo

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"path/filepath"
	"time"

	"github.com/tabonce/tabonce/locks/server/idempotency"
	"github.com/tabonce/tabonce/locks/server/postgres"
	"github.com/tabonce/tabonce/locks/server/sqlite"
)

const (
	createReports = `CREATE TABLE IF NOT EXISTS demo_reports (id %s PRIMARY KEY, room TEXT NOT NULL, day TEXT NOT NULL)`
	insertReport  = `INSERT INTO demo_reports (room, day) VALUES ($1, $2) RETURNING id`
)

// reports is one handler that writes a report, with and without the middleware.
type reports struct {
	plain, keyed http.Handler
	io.Closer
}

type scanner interface{ Scan(dest ...any) error }

func (d *Demo) openReports(ctx context.Context, cfg Config) (*reports, error) {
	if cfg.Postgres != "" {
		store, err := postgres.OpenRecords(ctx, cfg.Postgres)
		if err != nil {
			return nil, err
		}
		// The lock lets replicas start together.
		if _, err := store.Pool().Exec(ctx, `SELECT pg_advisory_xact_lock(1); `+fmt.Sprintf(createReports, "bigserial")); err != nil {
			return nil, errors.Join(err, store.Close())
		}
		return newReports(d, store, postgres.Tx(store.Pool()), func(ctx context.Context, tx postgres.Tx, room, day string) scanner {
			return tx.QueryRow(ctx, insertReport, room, day)
		}), nil
	}
	store, err := sqlite.OpenRecords(filepath.Join(cfg.Data, "demo.db"))
	if err != nil {
		return nil, err
	}
	if _, err := store.DB().ExecContext(ctx, fmt.Sprintf(createReports, "INTEGER")); err != nil {
		return nil, errors.Join(err, store.Close())
	}
	return newReports(d, store, sqlite.Tx(store.DB()), func(ctx context.Context, tx sqlite.Tx, room, day string) scanner {
		return tx.QueryRowContext(ctx, insertReport, room, day)
	}), nil
}

type closingStore[Tx any] interface {
	idempotency.Store[Tx]
	io.Closer
}

func newReports[Tx any](d *Demo, store closingStore[Tx], db Tx, insert func(ctx context.Context, tx Tx, room, day string) scanner) *reports {
	create := func(w http.ResponseWriter, r *http.Request, tx Tx) {
		var order struct{ Day string }
		_ = json.NewDecoder(io.LimitReader(r.Body, maxMessage)).Decode(&order)
		if _, err := time.Parse(time.DateOnly, order.Day); err != nil {
			http.Error(w, `the body must be such as {"day": "2030-12-31"}`, http.StatusBadRequest)
			return
		}
		var id int64
		if err := insert(r.Context(), tx, callerOf(r).room, order.Day).Scan(&id); err != nil {
			http.Error(w, "the report could not be stored", http.StatusInternalServerError)
			return
		}
		d.executed(w, r, fmt.Sprintf("Report %d, for %s", id, order.Day))
	}
	visitor := func(r *http.Request) (string, error) { return callerOf(r).room, nil }
	return &reports{
		plain:  http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { create(w, r, db) }),
		keyed:  idempotency.Atomic(store, visitor, create, idempotency.Options{}),
		Closer: store,
	}
}
