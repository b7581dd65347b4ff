//go:build unix

// Package server_test tests the arbiter and the middleware on each real store,
// in this process and in servers that it can kill.
package server_test

import (
	"context"
	"log"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/tabonce/tabonce/internal/test/pgtest"
	"github.com/tabonce/tabonce/locks/server/arbiter"
	"github.com/tabonce/tabonce/locks/server/postgres"
	"github.com/tabonce/tabonce/locks/server/sqlite"
)

const (
	timeout      = 30 * time.Second
	pollInterval = 10 * time.Millisecond
)

var pg *pgtest.Server

func TestMain(m *testing.M) {
	if where := os.Getenv(storeVariable); where != "" {
		serve(where)
		return
	}
	var err error
	if pg, err = pgtest.Start(context.Background()); err != nil {
		log.Fatal(err)
	}
	defer pg.Close()
	m.Run()
}

// A location is a folder for SQLite's files, or the URL of a PostgreSQL database.
type location string

func (loc location) isPostgres() bool        { return strings.HasPrefix(string(loc), "postgres://") }
func (loc location) file(name string) string { return filepath.Join(string(loc), name) }

func newFolder(t *testing.T) location {
	t.Helper()
	return location(filepath.Join(t.TempDir(), "données ?#%20"))
}

func newDatabase(t *testing.T) location {
	t.Helper()
	url, err := pg.NewDatabase(t.Context())
	require.NoError(t, err)
	return location(url)
}

func onEachStore(t *testing.T, test func(t *testing.T, where location)) {
	t.Helper()
	t.Parallel()
	t.Run("sqlite", func(t *testing.T) { t.Parallel(); test(t, newFolder(t)) })
	t.Run("postgres", func(t *testing.T) { t.Parallel(); test(t, newDatabase(t)) })
}

type lockStore interface {
	arbiter.Store
	Close() error
}

func (loc location) openLocks(ctx context.Context) (lockStore, error) {
	if loc.isPostgres() {
		return postgres.OpenLocks(ctx, string(loc), postgres.LocksOptions{})
	}
	return sqlite.OpenLocks(loc.file("locks.db"))
}

func (loc location) locks(t *testing.T) lockStore {
	t.Helper()
	store, err := loc.openLocks(t.Context())
	require.NoError(t, err)
	t.Cleanup(func() { _ = store.Close() })
	return store
}

func receive[T any](t *testing.T, what string, from <-chan T) T {
	t.Helper()
	select {
	case value := <-from:
		return value
	case <-time.After(timeout):
		require.FailNow(t, "timed out waiting for "+what)
		panic("unreachable")
	}
}
