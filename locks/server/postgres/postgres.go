// Package postgres keeps the arbiter's locks and the idempotency records in
// PostgreSQL, so that any number of replicas can serve any tab. The database
// does all the coordinating. docs/postgresql.md covers poolers and failover.
//
// # How replicas agree
//
// A replica takes a transaction-level advisory lock for each scope that it is about to
// change, in a fixed order. It reads what others have logged, decides, appends and
// commits, which is two round trips for a whole batch. Renewals of leases travel in the
// same batches, and are acknowledged after the commit. All locks and settings are local
// to a transaction, which suits a pooler.
//
// NOTIFY tells other replicas to look. It is only a hint: each heartbeat reads the log
// too, and a replica reads all its scopes again when its LISTEN connection returns.
//
// A replica that stalls inside a transaction loses its connection after 2 seconds, so
// it cannot block the others. If a replica's machine dies inside an Atomic handler,
// PostgreSQL rolls it back and frees its key after about 30 seconds.
//
// Each store creates its tables on first use, under a lock, so replicas may start
// together.
package postgres

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"
)

const (
	// migrationLock is the advisory lock that lets one replica at a time migrate.
	migrationLock      = 0x7461626f6e6365 // "tabonce"
	duplicateStatement = "42P05"
	closeTimeout       = 5 * time.Second
)

// These override the database's defaults: a read must see what was committed while it
// waited for a lock, and a commit must be on disk.
const (
	begin   = `BEGIN ISOLATION LEVEL READ COMMITTED`
	durable = `SELECT set_config('synchronous_commit', 'on', true) WHERE current_setting('synchronous_commit') = 'off'`
)

// connect opens a pool and brings one store's tables up to date; step n makes format n+1.
func connect(ctx context.Context, url, store string, steps ...string) (*pgxpool.Pool, error) {
	pool, err := pgxpool.New(ctx, url)
	if err != nil {
		return nil, err
	}
	if err := withMigrationLock(ctx, pool, func(tx pgx.Tx) error { return migrate(ctx, tx, store, steps) }); err != nil {
		pool.Close()
		if e, ok := errors.AsType[*pgconn.PgError](err); ok && e.Code == duplicateStatement {
			err = fmt.Errorf("%w; behind a pooler, add default_query_exec_mode=cache_describe to the URL", err)
		}
		return nil, err
	}
	return pool, nil
}

// withMigrationLock changes the tables while no other replica does.
func withMigrationLock(ctx context.Context, pool *pgxpool.Pool, change func(pgx.Tx) error) error {
	return pgx.BeginTxFunc(ctx, pool, pgx.TxOptions{IsoLevel: pgx.ReadCommitted}, func(tx pgx.Tx) error {
		if _, err := tx.Exec(ctx, `SELECT pg_advisory_xact_lock($1)`, migrationLock); err != nil {
			return err
		}
		return change(tx)
	})
}

func migrate(ctx context.Context, tx pgx.Tx, store string, steps []string) error {
	// IF NOT EXISTS needs the right to create, even if the table exists.
	const create = `DO $$ BEGIN
		IF to_regclass('tabonce_formats') IS NULL OR has_schema_privilege(current_schema(), 'CREATE') THEN
			CREATE TABLE IF NOT EXISTS tabonce_formats (store text PRIMARY KEY, version integer NOT NULL);
		END IF;
	END $$`
	if _, err := tx.Exec(ctx, create); err != nil {
		return err
	}
	var version int
	if err := tx.QueryRow(ctx, `SELECT coalesce(max(version), 0) FROM tabonce_formats WHERE store = $1`, store).Scan(&version); err != nil {
		return err
	}
	if version > len(steps) {
		return fmt.Errorf("it is in format %d, and this build knows only %d", version, len(steps))
	}
	for ; version < len(steps); version++ {
		if _, err := tx.Exec(ctx, steps[version]); err != nil {
			return err
		}
		const note = `INSERT INTO tabonce_formats VALUES ($1, $2) ON CONFLICT (store) DO UPDATE SET version = $2`
		if _, err := tx.Exec(ctx, note, store, version+1); err != nil {
			return err
		}
	}
	return nil
}

// lockKey picks the advisory lock for a digest. An advisory lock works before the
// row exists, when FOR UPDATE would lock nothing.
func lockKey(digest []byte) int64 { return int64(binary.BigEndian.Uint64(digest)) }

// commit sends batch with a COMMIT, and goes on when ctx ends. Cancelling a commit
// that waits for a synchronous standby would not undo it, but let others read it
// before it is replicated.
func commit(ctx context.Context, conn *pgxpool.Conn, batch *pgx.Batch) error {
	batch.Queue(`COMMIT`)
	return conn.SendBatch(context.WithoutCancel(ctx), batch).Close()
}

// closePool gives up after closeTimeout, since a commit can wait for ever if its standby is gone.
func closePool(pool *pgxpool.Pool) error {
	closed := make(chan struct{})
	go func() {
		pool.Close()
		close(closed)
	}()
	select {
	case <-closed:
		return nil
	case <-time.After(closeTimeout):
		return errors.New("a connection is still in use, perhaps by a commit that waits for a standby; it will be closed afterwards")
	}
}

// release returns a connection to its pool, with no transaction left open.
func release(ctx context.Context, conn *pgxpool.Conn) {
	if conn.Conn().PgConn().TxStatus() != 'I' {
		_, _ = conn.Exec(ctx, `ROLLBACK`) // failing that, the pool closes it
	}
	conn.Release()
}
