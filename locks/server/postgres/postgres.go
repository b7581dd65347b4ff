// Package postgres keeps the arbiter's locks and the idempotency records in
// PostgreSQL, so that any number of replicas can serve any tab. The database
// does all the coordinating. docs/postgresql.md covers poolers and failover.
package postgres

import (
	"context"
	"encoding/binary"
	"fmt"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
)

// migrationLock is the advisory lock under which replicas migrate in turn.
const migrationLock = 0x7461626f6e6365 // "tabonce"

// Whatever the database's defaults: a read must see what was committed while it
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
	err = pgx.BeginTxFunc(ctx, pool, pgx.TxOptions{IsoLevel: pgx.ReadCommitted}, func(tx pgx.Tx) error {
		return migrate(ctx, tx, store, steps)
	})
	if err != nil {
		pool.Close()
		return nil, err
	}
	return pool, nil
}

func migrate(ctx context.Context, tx pgx.Tx, store string, steps []string) error {
	if _, err := tx.Exec(ctx, `SELECT pg_advisory_xact_lock($1)`, migrationLock); err != nil {
		return err
	}
	if _, err := tx.Exec(ctx, `CREATE TABLE IF NOT EXISTS tabonce_formats (store text PRIMARY KEY, version integer NOT NULL)`); err != nil {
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

// lockKey picks the advisory lock for a digest. Such a lock needs no row, where
// FOR UPDATE on a missing row would lock nothing.
func lockKey(digest []byte) int64 { return int64(binary.BigEndian.Uint64(digest)) }

// release returns a connection to its pool, with no transaction left open.
func release(ctx context.Context, conn *pgxpool.Conn) {
	if conn.Conn().PgConn().TxStatus() != 'I' {
		_, _ = conn.Exec(ctx, `ROLLBACK`) // failing that, the pool closes it
	}
	conn.Release()
}
