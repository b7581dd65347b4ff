//go:build unix

package server_test

import (
	"context"
	"database/sql"
	"net/http/httptest"
	"os"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tabonce/tabonce/locks"
	"github.com/tabonce/tabonce/locks/lockstest"
	"github.com/tabonce/tabonce/locks/remote"
	"github.com/tabonce/tabonce/locks/server/arbiter"
)

var one, two = arbiter.ScopeID{1}, arbiter.ScopeID{0xff, 2}

func entries(seqs ...int64) (list []arbiter.Entry) {
	for _, seq := range seqs {
		list = append(list, arbiter.Entry{Seq: seq, Data: []byte{0, byte(seq)}})
	}
	return list
}

// update returns the tail past one cursor, and then makes the writes.
func update(t *testing.T, store arbiter.Store, cursor arbiter.Cursor, writes ...arbiter.Write) (tail arbiter.Tail) {
	t.Helper()
	require.NoError(t, store.Update(t.Context(), []arbiter.Cursor{cursor}, func(now time.Time, tails []arbiter.Tail) []arbiter.Write {
		assert.WithinDuration(t, time.Now(), now, timeout)
		tail = tails[0]
		return writes
	}))
	return tail
}

func TestLogsAreKeptTrimmedAndDeleted(t *testing.T) {
	onEachStore(t, func(t *testing.T, where location) {
		store, start := where.locks(t), arbiter.Cursor{Scope: one}
		assert.Equal(t, arbiter.Tail{Whole: true}, update(t, store, start,
			arbiter.Write{Scope: one, Append: entries(1, 2)},
			arbiter.Write{Scope: two, Append: entries(9)}))
		update(t, store, start, arbiter.Write{Scope: one, Append: entries(3), Trim: 2})
		require.NoError(t, store.Close())

		store = where.locks(t)
		idle := func(before int64, limit int) []arbiter.ScopeID {
			scopes, err := store.Idle(t.Context(), before, limit)
			require.NoError(t, err)
			return scopes
		}
		assert.Empty(t, idle(3, 5))
		assert.Equal(t, []arbiter.ScopeID{one}, idle(4, 5))
		assert.ElementsMatch(t, []arbiter.ScopeID{one, two}, idle(10, 5))
		assert.Len(t, idle(10, 1), 1)
		assert.Equal(t, arbiter.Tail{Whole: true, Entries: entries(2, 3)},
			update(t, store, start, arbiter.Write{Scope: one, Trim: 7}))
		assert.Equal(t, arbiter.Tail{Whole: true, Floor: 7}, update(t, store, start))
		assert.Equal(t, arbiter.Tail{Whole: true, Entries: entries(9), Floor: 7}, update(t, store, arbiter.Cursor{Scope: two}))
	})
}

// On SQLite an update is one statement. TestFullDiskAcknowledgesNothingAndRecovers makes it fail.
func TestFailedUpdateStoresNothing(t *testing.T) {
	t.Parallel()
	store := newDatabase(t).locks(t)
	require.Error(t, store.Update(t.Context(), []arbiter.Cursor{{Scope: one}}, func(time.Time, []arbiter.Tail) []arbiter.Write {
		return []arbiter.Write{{Scope: one, Append: entries(1, 2, 2)}}
	}))
	assert.Empty(t, update(t, store, arbiter.Cursor{Scope: one}).Entries)
}

func TestNewerFormatIsRefused(t *testing.T) {
	onEachStore(t, func(t *testing.T, where location) {
		require.NoError(t, where.locks(t).Close())
		const upgrade = `UPDATE tabonce_formats SET version = 9 RETURNING version`
		_, err := where.app(t).query(upgrade)
		require.NoError(t, err)
		if !where.isPostgres() {
			moved := t.TempDir() + "/locks.db" // a path that needs no escaping
			require.NoError(t, os.Rename(where.file("locks.db"), moved))
			db, err := sql.Open("sqlite", moved)
			require.NoError(t, err)
			_, err = db.ExecContext(t.Context(), upgrade)
			require.NoError(t, err)
			require.NoError(t, db.Close())
			require.NoError(t, os.Rename(moved, where.file("locks.db")))
		}
		_, err = where.openLocks(t.Context())
		require.ErrorContains(t, err, "format 9")
		_, err = where.openApp(t.Context())
		require.ErrorContains(t, err, "format 9")
	})
}

func TestBehaviour(t *testing.T) {
	onEachStore(t, func(t *testing.T, where location) {
		replicas := 1
		if where.isPostgres() {
			replicas = 3
		}
		runSuite(t, replicas, func() arbiter.Store { return where.locks(t) })
	})
}

// runSuite runs the behaviour suite with its tabs spread over replicas.
func runSuite(t *testing.T, replicas int, open func() arbiter.Store) {
	t.Helper()
	var urls []string
	for range replicas {
		a, err := arbiter.New(open(), arbiter.Config{})
		require.NoError(t, err)
		server := httptest.NewServer(a)
		t.Cleanup(func() {
			assert.NoError(t, a.Shutdown(context.Background()))
			server.Close()
		})
		urls = append(urls, server.URL)
	}
	var tabs atomic.Int64
	lockstest.Run(t, func(t *testing.T) func() *locks.Manager {
		return func() *locks.Manager {
			client := remote.New(remote.Config{Transport: remote.WebSocket{URL: urls[int(tabs.Add(1))%replicas], Scope: t.Name()}})
			t.Cleanup(client.Close)
			return locks.New(client)
		}
	})
}

func TestReplicaReadsWhatOthersWrote(t *testing.T) {
	t.Parallel()
	store := newDatabase(t).locks(t)
	update(t, store, arbiter.Cursor{Scope: one}, arbiter.Write{Scope: one, Append: entries(2, 4, 6), Droppable: true})
	assert.Equal(t, arbiter.Tail{Entries: entries(4, 6)}, update(t, store, arbiter.Cursor{Scope: one, Seq: 2}))
	assert.Equal(t, arbiter.Tail{}, update(t, store, arbiter.Cursor{Scope: one, Seq: 6}))
	assert.Equal(t, arbiter.Tail{Whole: true, Entries: entries(2, 4, 6)}, update(t, store, arbiter.Cursor{Scope: one, Seq: 5}))
}

func TestReplicasStartTogetherAndUpdateANewScopeOneAtATime(t *testing.T) {
	t.Parallel()
	where := newDatabase(t) + "?default_transaction_isolation=serializable"
	const replicas, cycles = 4, 10
	var all sync.WaitGroup
	for i := range replicas {
		all.Go(func() {
			store, err := where.openLocks(t.Context())
			if !assert.NoError(t, err) {
				return
			}
			defer store.Close()
			scopes := []arbiter.ScopeID{one, two, one}[i%2:] // in either order
			for range cycles {
				assert.NoError(t, store.Update(t.Context(), []arbiter.Cursor{{Scope: scopes[0]}, {Scope: scopes[1]}},
					func(_ time.Time, tails []arbiter.Tail) (writes []arbiter.Write) {
						for n, tail := range tails {
							writes = append(writes, arbiter.Write{Scope: scopes[n], Append: entries(int64(len(tail.Entries) + 1))})
						}
						return writes
					}))
			}
		})
	}
	all.Wait()
	assert.Len(t, update(t, where.locks(t), arbiter.Cursor{Scope: two}).Entries, replicas*cycles)
}

func TestPostgresSettingsHoldWhateverTheDefaults(t *testing.T) {
	t.Parallel()
	where := newDatabase(t) + "?synchronous_commit=off&jit=on"
	store, s := where.locks(t), where.app(t)
	admin, err := pgx.Connect(t.Context(), string(where))
	require.NoError(t, err)
	defer admin.Close(t.Context())
	_, err = admin.Exec(t.Context(), `
		ALTER TABLE tabonce_log ADD CHECK (current_setting('synchronous_commit') = 'on'), ADD CHECK (current_setting('jit') = 'off');
		ALTER TABLE tabonce_records ADD CHECK (current_setting('synchronous_commit') = 'on'),
			ADD CHECK (current_setting('tcp_keepalives_idle')::int BETWEEN 1 AND 60)`)
	require.NoError(t, err)
	assert.Equal(t, 201, send(s.atomic(report, defaults), newRequest(t.Context(), "/reports", "k", "")).status)
	update(t, store, arbiter.Cursor{Scope: one}, arbiter.Write{Scope: one, Append: entries(1)})
}

func TestStalledReplicaLosesItsLocks(t *testing.T) {
	t.Parallel()
	where := newDatabase(t)
	stalled, other := where.locks(t), where.locks(t)
	require.Error(t, stalled.Update(t.Context(), []arbiter.Cursor{{Scope: one}}, func(time.Time, []arbiter.Tail) []arbiter.Write {
		update(t, other, arbiter.Cursor{Scope: one}, arbiter.Write{Scope: one, Append: entries(1)})
		return []arbiter.Write{{Scope: one, Append: entries(2)}}
	}))
	assert.Equal(t, entries(1), update(t, stalled, arbiter.Cursor{Scope: one}).Entries)
}

func TestHintsComeFromOthersAndSurviveALostConnection(t *testing.T) {
	t.Parallel()
	where := newDatabase(t)
	watcher, other := where.locks(t), where.locks(t)
	changed, missed := make(chan arbiter.ScopeID, 9), make(chan struct{}, 9)
	go watcher.Watch(t.Context(), func(id arbiter.ScopeID) { changed <- id }, func() { missed <- struct{}{} })
	receive(t, "the first LISTEN", missed)

	admin, err := pgx.Connect(t.Context(), string(where))
	require.NoError(t, err)
	defer admin.Close(t.Context())
	_, err = admin.Exec(t.Context(), `SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE datname = current_database() AND query LIKE 'LISTEN%'`)
	require.NoError(t, err)
	receive(t, "the second LISTEN", missed)

	update(t, watcher, arbiter.Cursor{Scope: one}, arbiter.Write{Scope: one, Append: entries(1)})
	update(t, other, arbiter.Cursor{Scope: one}, arbiter.Write{Scope: one, Append: entries(2), Droppable: true})
	update(t, other, arbiter.Cursor{Scope: two}, arbiter.Write{Scope: two, Append: entries(1)})
	assert.Equal(t, two, receive(t, "a hint", changed))
}
