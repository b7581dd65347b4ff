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
	patience = 30 * time.Second
	moment   = 10 * time.Millisecond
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

// A place is a folder for SQLite's files, or the URL of a PostgreSQL database.
type place string

func (p place) isPostgres() bool        { return strings.HasPrefix(string(p), "postgres://") }
func (p place) file(name string) string { return filepath.Join(string(p), name) }

func newFolder(t *testing.T) place {
	t.Helper()
	return place(filepath.Join(t.TempDir(), "données ?#%20"))
}

func newDatabase(t *testing.T) place {
	t.Helper()
	url, err := pg.NewDatabase(t.Context())
	require.NoError(t, err)
	return place(url)
}

func onEachStore(t *testing.T, test func(t *testing.T, where place)) {
	t.Helper()
	t.Parallel()
	t.Run("sqlite", func(t *testing.T) { t.Parallel(); test(t, newFolder(t)) })
	t.Run("postgres", func(t *testing.T) { t.Parallel(); test(t, newDatabase(t)) })
}

type lockStore interface {
	arbiter.Store
	Close() error
}

func (p place) openLocks(ctx context.Context) (lockStore, error) {
	if p.isPostgres() {
		return postgres.OpenLocks(ctx, string(p), postgres.LocksOptions{})
	}
	return sqlite.OpenLocks(p.file("locks.db"))
}

func (p place) locks(t *testing.T) lockStore {
	t.Helper()
	store, err := p.openLocks(t.Context())
	require.NoError(t, err)
	t.Cleanup(func() { _ = store.Close() })
	return store
}

func receive[T any](t *testing.T, what string, from <-chan T) T {
	t.Helper()
	select {
	case value := <-from:
		return value
	case <-time.After(patience):
		require.FailNow(t, "timed out waiting for "+what)
		panic("unreachable")
	}
}
