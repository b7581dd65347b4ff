//go:build unix

package server_test

import (
	"context"
	"crypto/rand"
	"errors"
	"net/url"
	"os"
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tabonce/tabonce/internal/test/pgtest"
	"github.com/tabonce/tabonce/locks/server/arbiter"
	"github.com/tabonce/tabonce/locks/server/postgres"
)

// exec runs statements in a PostgreSQL database.
func (loc location) exec(t *testing.T, sql string) {
	t.Helper()
	conn, err := pgx.Connect(t.Context(), string(loc))
	require.NoError(t, err)
	defer conn.Close(t.Context())
	_, err = conn.Exec(t.Context(), sql)
	require.NoError(t, err)
}

// documented gives the block of code in docs/postgresql.md that has the words.
func documented(t *testing.T, words string) string {
	t.Helper()
	page, err := os.ReadFile("../../docs/postgresql.md")
	require.NoError(t, err)
	block := regexp.MustCompile("```\\w+\n([^`]*" + words + "[^`]*)\n```").FindSubmatch(page)
	require.NotNil(t, block, words)
	return string(block[1])
}

// as makes a role, runs grants with its name for "app", and returns the database as that role sees it.
func (loc location) as(t *testing.T, grants string) location {
	t.Helper()
	role := "app_" + strings.ToLower(rand.Text())
	loc.exec(t, "CREATE ROLE "+role+" LOGIN; REVOKE CREATE ON SCHEMA public FROM PUBLIC; "+strings.ReplaceAll(grants, "TO app", "TO "+role))
	return location(strings.Replace(string(loc), "tabonce@", role+"@", 1))
}

// useLog writes a log and deletes it, as a last goodbye does.
func useLog(t *testing.T, store arbiter.Store, seq int64) {
	t.Helper()
	start := arbiter.Cursor{Scope: two}
	update(t, store, start, arbiter.Write{Scope: two, Append: entries(seq)})
	update(t, store, start, arbiter.Write{Scope: two, Trim: seq + 1})
	assert.Equal(t, arbiter.Tail{Whole: true, Floor: seq + 1}, update(t, store, start))
}

const publish = `CREATE PUBLICATION everything FOR ALL TABLES`

func TestEveryTableWorksInAPublication(t *testing.T) {
	t.Parallel()
	for name, prepare := range map[string]func(*testing.T, location) location{
		"new tables":      func(_ *testing.T, where location) location { return where },
		"format 1 tables": restoreFormatOne,
		"an owner without CREATE": func(t *testing.T, where location) location {
			return restoreFormatOne(t, where).as(t, documented(t, "GRANT")+"ALTER TABLE tabonce_floor OWNER TO app")
		},
	} {
		t.Run(name, func(t *testing.T) {
			direct := newDatabase(t)
			where := prepare(t, direct)
			direct.exec(t, publish)
			useLog(t, where.locks(t), 100)
			useLog(t, where.locks(t), 200)
			h := direct.app(t).wrapped(report, defaults)
			send(h, newRequest(t.Context(), "/charge", "k", ""))
			assert.True(t, send(h, newRequest(t.Context(), "/charge", "k", "")).replayed())
		})
	}
}

func TestARoleThatMayNotCreateUsesExistingTables(t *testing.T) {
	t.Parallel()
	fresh := newDatabase(t)
	_, err := fresh.as(t, "").openLocks(t.Context())
	require.ErrorContains(t, err, "permission denied for schema")
	fresh.locks(t)
	fresh.app(t)

	for _, owners := range []location{fresh, restoreFormatOne(t, newDatabase(t))} {
		where := owners.as(t, documented(t, "GRANT"))
		useLog(t, where.locks(t), 100)
		store, err := postgres.OpenRecords(t.Context(), string(where))
		require.NoError(t, err)
		h := newApp(store, store, nil, func(postgres.Tx) statement { return nil }).wrapped(compressing, defaults)
		send(h, newRequest(t.Context(), "/charge", "k", ""))
		assert.True(t, send(h, newRequest(t.Context(), "/charge", "k", "")).replayed())
		require.NoError(t, store.Close())
	}
}

// behindPooler gives a new database's URL through PgBouncer, and its direct one.
func behindPooler(t *testing.T) (pooled, direct location) {
	t.Helper()
	pooler, err := pg.StartPooler(t.Context(), t.Output())
	require.NoError(t, err)
	t.Cleanup(pooler.Close)
	direct = newDatabase(t)
	through, err := pooler.URL(string(direct))
	require.NoError(t, err)
	return location(through), direct
}

func TestReplicasWorkBehindPgBouncer(t *testing.T) {
	t.Parallel()
	example, err := url.Parse(documented(t, "pgbouncer"))
	require.NoError(t, err)
	where, direct := behindPooler(t)
	where += location("?" + example.RawQuery)

	t.Run("locks", func(t *testing.T) {
		runSuite(t, 2, func() arbiter.Store {
			store, err := postgres.OpenLocks(t.Context(), string(where), postgres.LocksOptions{ListenURL: string(direct)})
			require.NoError(t, err)
			t.Cleanup(func() { _ = store.Close() })
			return store
		})
	})
	t.Run("records", func(t *testing.T) {
		shops := []*testApp{where.app(t), where.app(t)}
		var all sync.WaitGroup
		for range 10 {
			all.Go(func() {
				key := rand.Text()
				for i, s := range shops {
					assert.Equal(t, i > 0, send(s.atomic(report, defaults), newRequest(t.Context(), "/reports", key, "")).replayed())
					assert.Equal(t, i > 0, send(s.wrapped(report, defaults), newRequest(t.Context(), "/charge", key, "")).replayed())
				}
			})
		}
		all.Wait()
		assert.Equal(t, 20, shops[0].effects(t))
	})
}

func TestAPoolerThatDropsPreparedStatementsIsNamedAsTheCause(t *testing.T) {
	t.Parallel()
	where, _ := behindPooler(t)
	where.locks(t)
	_, err := where.openLocks(t.Context())
	require.ErrorContains(t, err, "default_query_exec_mode=cache_describe")
}

// A cancelled wait for a standby ends with the commit visible, and not replicated.
func TestNobodyReadsACommitThatWaitsForAStandby(t *testing.T) {
	t.Parallel()
	primary, err := pgtest.Start(t.Context()) // the setting is for a whole server
	require.NoError(t, err)
	t.Cleanup(func() { _ = primary.Close() })
	database, err := primary.NewDatabase(t.Context())
	require.NoError(t, err)
	where := location(database)
	require.NoError(t, errors.Join(where.app(t).Close(), where.locks(t).Close()))
	where.exec(t, `ALTER SYSTEM SET synchronous_standby_names = 'absent'`)
	require.NoError(t, primary.Crash(t.Context())) // a reload would take effect at no known time
	s, replica, store := where.app(t), where.app(t), where.locks(t)
	count := func(rows string) int {
		n, err := s.query(`SELECT count(*) FROM ` + rows)
		assert.NoError(t, err)
		return n
	}
	const waiting = `pg_stat_activity WHERE wait_event = 'SyncRep'`

	ctx, hangUp := context.WithCancel(t.Context())
	answers, updated := make(chan response, 1), make(chan error, 1)
	go func() { answers <- send(s.atomic(report, defaults), newRequest(ctx, "/reports", "k", "")) }()
	go func() {
		updated <- store.Update(ctx, []arbiter.Cursor{{Scope: one}}, func(time.Time, []arbiter.Tail) []arbiter.Write {
			return []arbiter.Write{{Scope: one, Append: entries(1)}}
		})
	}()
	require.Eventually(t, func() bool { return count(waiting) == 2 }, timeout, pollInterval)
	hangUp()
	require.ErrorIs(t, receive(t, "the arbiter to go on", updated), context.Canceled)
	// This takes seconds, in which any request to cancel has arrived.
	assert.ErrorContains(t, store.Close(), "waits for a standby")
	assert.Zero(t, count(`tabonce_log`))
	assert.Equal(t, 409, send(replica.atomic(report, defaults), newRequest(t.Context(), "/reports", "k", "")).status)

	where.exec(t, `ALTER SYSTEM RESET synchronous_standby_names`)
	where.exec(t, `SELECT pg_reload_conf()`)
	assert.Equal(t, "report 1", receive(t, "the commit", answers).body)
	assert.True(t, send(replica.atomic(report, defaults), newRequest(t.Context(), "/reports", "k", "")).replayed())
	assert.Equal(t, entries(1), update(t, where.locks(t), arbiter.Cursor{Scope: one}).Entries)
}
