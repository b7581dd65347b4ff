package postgres

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/hex"
	"fmt"
	"log/slog"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/tabonce/tabonce/locks/server/arbiter"
)

const locksFormat1 = `
CREATE TABLE tabonce_log (
	scope bytea NOT NULL,
	seq   bigint NOT NULL,
	data  bytea NOT NULL,
	PRIMARY KEY (scope, seq)
);
CREATE TABLE tabonce_floor (seq bigint NOT NULL);
INSERT INTO tabonce_floor VALUES (0)`

const (
	addFloorKey = `ALTER TABLE tabonce_floor ADD PRIMARY KEY (seq)`
	// ALTER TABLE waits for a running backup, and other replicas would queue behind it, hence the timeout.
	// The key's index needs CREATE on the schema, which an owner may have lost.
	floorIdentity = `DO $$ BEGIN
		IF EXISTS (SELECT FROM pg_index WHERE indrelid = 'tabonce_floor'::regclass AND indisprimary)
			OR (SELECT relreplident = 'f' FROM pg_class WHERE oid = 'tabonce_floor'::regclass) THEN
			RETURN;
		END IF;
		SET LOCAL lock_timeout = '1s';
		BEGIN
			` + addFloorKey + `;
		EXCEPTION WHEN insufficient_privilege THEN
			ALTER TABLE tabonce_floor REPLICA IDENTITY FULL;
		END;
	END $$`
)

const (
	// The timeout keeps a stalled replica from holding scopes locked. Scans are off
	// because the cached plan is made while the log is tiny, when a scan looks best.
	// The scan of tabonce_floor then looks so costly that JIT would compile it every time.
	settings = `SELECT set_config('idle_in_transaction_session_timeout', '2s', true),
		set_config('enable_seqscan', 'off', true), set_config('jit', 'off', true),
		set_config('plan_cache_mode', 'force_generic_plan', true)`
	lockScopes = `SELECT count(pg_advisory_xact_lock(key)) FROM unnest($1::bigint[]) key`
	readClock  = `SELECT clock_timestamp(), (SELECT seq FROM tabonce_floor)`
	// readTails starts at each cursor's own entry, without its data, or at the
	// beginning if that entry is gone.
	readTails = `SELECT c.n, l.seq, CASE WHEN l.seq <> c.seq THEN l.data END
		FROM unnest($1::bytea[], $2::bigint[]) WITH ORDINALITY c(scope, seq, n),
		LATERAL (SELECT seq, data FROM tabonce_log WHERE scope = c.scope
			AND seq >= coalesce((SELECT seq FROM tabonce_log WHERE scope = c.scope AND seq = c.seq), 0) ORDER BY seq) l
		ORDER BY c.n, l.seq`
	appendEntries = `INSERT INTO tabonce_log SELECT * FROM unnest($1::bytea[], $2::bigint[], $3::bytea[])`
)

// LocksOptions adjust OpenLocks.
type LocksOptions struct {
	// ListenURL is a direct connection for LISTEN, needed if the main URL leads
	// to a pooler in transaction mode.
	ListenURL string
}

// Locks is an arbiter.Store for any number of arbiters.
type Locks struct {
	pool    *pgxpool.Pool
	listen  *pgx.ConnConfig
	replica string // tells this store's notifications from others'
}

// OpenLocks connects to the database at url, and creates its tables if need be.
func OpenLocks(ctx context.Context, url string, opts LocksOptions) (*Locks, error) {
	listen, err := pgxpool.ParseConfig(cmp.Or(opts.ListenURL, url))
	if err != nil {
		return nil, fmt.Errorf("open the lock store: %w", err)
	}
	pool, err := connect(ctx, url, "locks", locksFormat1)
	if err != nil {
		return nil, fmt.Errorf("open the lock store: %w", err)
	}
	if err := addFloorIdentity(ctx, pool); err != nil {
		slog.Warn("tabonce: tabonce_floor has no primary key, so its updates fail if it is in a publication; "+
			"as its owner, run: "+addFloorKey, "error", err)
	}
	return &Locks{pool: pool, listen: listen.ConnConfig, replica: rand.Text()}, nil
}

// addFloorIdentity lets logical replication identify the row of tabonce_floor. It is
// not a migration, so a role that may not alter the table can still use it, and so
// can an earlier build.
func addFloorIdentity(ctx context.Context, pool *pgxpool.Pool) error {
	return withMigrationLock(ctx, pool, func(tx pgx.Tx) error {
		_, err := tx.Exec(ctx, floorIdentity)
		return err
	})
}

// Close closes the connections. Shut the arbiter down first.
func (s *Locks) Close() error {
	return closePool(s.pool)
}

// Update implements arbiter.Store in two round trips: lock and read, then write and commit.
func (s *Locks) Update(ctx context.Context, cursors []arbiter.Cursor, decide func(time.Time, []arbiter.Tail) []arbiter.Write) error {
	conn, err := s.pool.Acquire(ctx)
	if err != nil {
		return err
	}
	now, tails, err := read(ctx, conn, cursors)
	if err != nil {
		release(ctx, conn)
		return err
	}
	// The commit cannot be cancelled, but the arbiter need not wait for it.
	batch, committed := s.statements(decide(now, tails)), make(chan error, 1)
	go func() {
		err := commit(ctx, conn, batch)
		release(ctx, conn)
		committed <- err
	}()
	select {
	case err := <-committed:
		return err
	case <-ctx.Done():
		return ctx.Err()
	}
}

func read(ctx context.Context, conn *pgxpool.Conn, cursors []arbiter.Cursor) (now time.Time, tails []arbiter.Tail, err error) {
	var keys, seqs []int64
	var scopes [][]byte
	for _, c := range cursors {
		keys, scopes, seqs = append(keys, lockKey(c.Scope[:])), append(scopes, c.Scope[:]), append(seqs, c.Seq)
	}
	slices.Sort(keys) // the same order on every replica, so none deadlock

	var floor int64
	var batch pgx.Batch
	batch.Queue(begin)
	batch.Queue(durable)
	batch.Queue(settings)
	batch.Queue(lockScopes, keys)
	batch.Queue(readClock).QueryRow(func(row pgx.Row) error { return row.Scan(&now, &floor) })
	batch.Queue(readTails, scopes, seqs).Query(func(rows pgx.Rows) error {
		tails = slices.Repeat([]arbiter.Tail{{Whole: true, Floor: floor}}, len(cursors))
		var n int
		var e arbiter.Entry
		_, err := pgx.ForEachRow(rows, []any{&n, &e.Seq, &e.Data}, func() error {
			tail := &tails[n-1]
			if e.Seq == cursors[n-1].Seq {
				tail.Whole, tail.Floor = false, 0
			} else {
				tail.Entries = append(tail.Entries, e)
			}
			return nil
		})
		return err
	})
	err = conn.SendBatch(ctx, &batch).Close()
	return now, tails, err
}

// statements copies the data, since the batch may outlive Update.
func (s *Locks) statements(writes []arbiter.Write) *pgx.Batch {
	var (
		batch         pgx.Batch
		scopes, datas [][]byte
		seqs          []int64
		changed       []string
		floor         int64
	)
	for _, w := range writes {
		for _, e := range w.Append {
			scopes, seqs, datas = append(scopes, w.Scope[:]), append(seqs, e.Seq), append(datas, slices.Clone(e.Data))
		}
		if w.Trim > 0 {
			batch.Queue(`DELETE FROM tabonce_log WHERE scope = $1 AND seq < $2`, w.Scope[:], w.Trim)
		}
		if len(w.Append) == 0 {
			floor = max(floor, w.Trim)
		}
		if !w.Droppable {
			changed = append(changed, hex.EncodeToString(w.Scope[:]))
		}
	}
	if len(scopes) > 0 {
		batch.Queue(appendEntries, scopes, seqs, datas)
	}
	for chunk := range slices.Chunk(changed, scopesPerHint) {
		batch.Queue(`SELECT pg_notify($1, $2)`, channel, s.hint(chunk))
	}
	if floor > 0 { // last, since all replicas share this row
		batch.Queue(`UPDATE tabonce_floor SET seq = greatest(seq, $1)`, floor)
	}
	return &batch
}

// Sync implements arbiter.Store. It has nothing to do, since each commit is durable.
func (*Locks) Sync() error { return nil }

// Reserved implements arbiter.Store. It is zero, since a failover that loses commits goes unnoticed.
func (*Locks) Reserved() int64 { return 0 }

// Idle implements arbiter.Store.
func (s *Locks) Idle(ctx context.Context, before int64, limit int) ([]arbiter.ScopeID, error) {
	rows, _ := s.pool.Query(ctx, `SELECT scope FROM tabonce_log GROUP BY scope HAVING max(seq) < $1 LIMIT $2`, before, limit)
	return pgx.CollectRows(rows, func(row pgx.CollectableRow) (id arbiter.ScopeID, err error) {
		var scope []byte
		err = row.Scan(&scope)
		copy(id[:], scope)
		return id, err
	})
}
