package postgres

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgtype"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/tabonce/tabonce/locks/server/idempotency"
	"github.com/tabonce/tabonce/locks/server/internal/periodic"
)

const recordsFormat1 = `
CREATE TABLE tabonce_records (
	id      bytea PRIMARY KEY,
	expires timestamptz,
	data    bytea NOT NULL
);
CREATE INDEX tabonce_records_expires ON tabonce_records (expires)`

const (
	// If a replica's machine dies in a handler, its key is in flight until
	// PostgreSQL notices, which by default takes two hours.
	keepAlive = `SELECT set_config('tcp_keepalives_idle', '10', true), set_config('tcp_keepalives_interval', '5', true),
		set_config('tcp_user_timeout', '30000', true)`
	getRecord = `SELECT (SELECT data FROM tabonce_records WHERE id = $1 AND (expires IS NULL OR expires > clock_timestamp()))`
	putRecord = `INSERT INTO tabonce_records VALUES ($1, clock_timestamp() + $2::interval, $3)
		ON CONFLICT (id) DO UPDATE SET expires = excluded.expires, data = excluded.data`
	sweepRecords = `DELETE FROM tabonce_records WHERE id IN
		(SELECT id FROM tabonce_records WHERE expires <= now() LIMIT $1 FOR UPDATE SKIP LOCKED)`
	sweepBatch = 1000
)

var errAborted = errors.New("the handler reported success, but one of its statements had failed or ended the transaction")

// Tx is a transaction that a handler can use but not end.
type Tx interface {
	Exec(ctx context.Context, sql string, args ...any) (pgconn.CommandTag, error)
	Query(ctx context.Context, sql string, args ...any) (pgx.Rows, error)
	QueryRow(ctx context.Context, sql string, args ...any) pgx.Row
	SendBatch(ctx context.Context, batch *pgx.Batch) pgx.BatchResults
	CopyFrom(ctx context.Context, table pgx.Identifier, columns []string, rows pgx.CopyFromSource) (int64, error)
}

// Records is an idempotency.Store for any number of replicas.
type Records struct {
	pool *pgxpool.Pool
	stop func()
}

// OpenRecords connects to the database at url, and creates its tables if need be.
func OpenRecords(ctx context.Context, url string) (*Records, error) {
	pool, err := connect(ctx, url, "records", recordsFormat1)
	if err != nil {
		return nil, fmt.Errorf("open the idempotency store: %w", err)
	}
	s := &Records{pool: pool}
	s.stop = periodic.Every(time.Hour, "delete expired idempotency records", s.sweep)
	return s, nil
}

// Pool is the database, in which to create and read the tables that Atomic handlers write.
func (s *Records) Pool() *pgxpool.Pool { return s.pool }

// Close closes the connections.
func (s *Records) Close() error {
	s.stop()
	return closePool(s.pool)
}

// Get implements idempotency.Store.
func (s *Records) Get(ctx context.Context, id idempotency.ID) (data []byte, err error) {
	err = s.pool.QueryRow(ctx, getRecord, id[:]).Scan(&data)
	return data, err
}

// Update implements idempotency.Store. Its statements travel with BEGIN and
// COMMIT, so it adds no round trip to the handler's transaction.
func (s *Records) Update(ctx context.Context, id idempotency.ID, wait bool, change func(Tx, []byte) (*idempotency.Row, error)) error {
	conn, err := s.pool.Acquire(ctx)
	if err != nil {
		return err
	}
	defer release(ctx, conn)
	data, err := lockRecord(ctx, conn, id, wait)
	if err != nil {
		return err
	}
	row, err := change(conn, data)
	if row == nil || err != nil {
		return err
	}
	if conn.Conn().PgConn().TxStatus() != 'T' {
		return errAborted
	}
	var batch pgx.Batch
	if row.Data == nil {
		batch.Queue(`DELETE FROM tabonce_records WHERE id = $1`, id[:])
	} else {
		batch.Queue(putRecord, id[:], pgtype.Interval{Microseconds: row.Keep.Microseconds(), Valid: row.Keep != 0}, row.Data)
	}
	return commit(ctx, conn, &batch)
}

func lockRecord(ctx context.Context, conn *pgxpool.Conn, id idempotency.ID, wait bool) (data []byte, err error) {
	lock, locked := `SELECT pg_try_advisory_xact_lock($1)`, false
	if wait {
		lock = `SELECT true FROM pg_advisory_xact_lock($1)`
	}
	var batch pgx.Batch
	batch.Queue(begin)
	batch.Queue(durable)
	batch.Queue(keepAlive)
	batch.Queue(lock, lockKey(id[:])).QueryRow(func(row pgx.Row) error { return row.Scan(&locked) })
	batch.Queue(getRecord, id[:]).QueryRow(func(row pgx.Row) error { return row.Scan(&data) })
	if err = conn.SendBatch(ctx, &batch).Close(); err == nil && !locked {
		err = idempotency.ErrInFlight
	}
	return data, err
}

// Claims implements idempotency.Store.
func (s *Records) Claims(ctx context.Context) ([][]byte, error) {
	rows, _ := s.pool.Query(ctx, `SELECT data FROM tabonce_records WHERE expires IS NULL`)
	return pgx.CollectRows(rows, pgx.RowTo[[]byte])
}

func (s *Records) sweep(ctx context.Context) error {
	for {
		if tag, err := s.pool.Exec(ctx, sweepRecords, sweepBatch); err != nil || tag.RowsAffected() < sweepBatch {
			return err
		}
	}
}
