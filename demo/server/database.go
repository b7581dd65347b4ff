package server

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"path/filepath"

	"github.com/tabonce/tabonce/locks/server/idempotency"
	"github.com/tabonce/tabonce/locks/server/postgres"
	"github.com/tabonce/tabonce/locks/server/sqlite"
)

const createTables = `
	CREATE TABLE IF NOT EXISTS demo_reports (id %s PRIMARY KEY, room TEXT NOT NULL, day TEXT NOT NULL);
	CREATE TABLE IF NOT EXISTS demo_rooms (name TEXT PRIMARY KEY, state TEXT NOT NULL)`

// A database is SQLite or PostgreSQL.
type database struct {
	io.Closer
	query query
	// keyedReports is createReport behind the idempotency middleware.
	keyedReports http.Handler
}

// A query runs a statement that returns one row.
type query func(ctx context.Context, statement string, args ...any) scanner

type scanner interface{ Scan(dest ...any) error }

func openDatabase(ctx context.Context, cfg Config) (*database, error) {
	if cfg.Postgres != "" {
		return openPostgres(ctx, cfg.Postgres)
	}
	store, err := sqlite.OpenRecords(filepath.Join(cfg.Data, "demo.db"))
	if err != nil {
		return nil, err
	}
	if _, err := store.DB().ExecContext(ctx, fmt.Sprintf(createTables, "INTEGER")); err != nil {
		return nil, errors.Join(err, store.Close())
	}
	in := func(tx sqlite.Tx) query {
		return func(ctx context.Context, statement string, args ...any) scanner {
			return tx.QueryRowContext(ctx, statement, args...)
		}
	}
	return &database{store, in(store.DB()), keyedReports(store, in)}, nil
}

func openPostgres(ctx context.Context, url string) (*database, error) {
	store, err := postgres.OpenRecords(ctx, url)
	if err != nil {
		return nil, err
	}
	// The lock lets replicas start together.
	if _, err := store.Pool().Exec(ctx, `SELECT pg_advisory_xact_lock(1); `+fmt.Sprintf(createTables, "bigserial")); err != nil {
		return nil, errors.Join(err, store.Close())
	}
	in := func(tx postgres.Tx) query {
		return func(ctx context.Context, statement string, args ...any) scanner {
			return tx.QueryRow(ctx, statement, args...)
		}
	}
	return &database{store, in(store.Pool()), keyedReports(store, in)}, nil
}

func keyedReports[Tx any](store idempotency.Store[Tx], in func(Tx) query) http.Handler {
	visitor := func(r *http.Request) (string, error) { return infoOf(r).room, nil }
	create := func(w http.ResponseWriter, r *http.Request, tx Tx) { createReport(w, r, in(tx)) }
	return idempotency.Atomic(store, visitor, create, idempotency.Options{})
}
