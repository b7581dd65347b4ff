package sqlite

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"net/url"
	"sync/atomic"
	"time"

	driver "modernc.org/sqlite"

	"github.com/tabonce/tabonce/locks/server/idempotency"
	"github.com/tabonce/tabonce/locks/server/internal/periodic"
)

const recordsFormat1 = `
CREATE TABLE tabonce_records (
	id      BLOB NOT NULL UNIQUE,
	expires INTEGER,
	data    BLOB NOT NULL
);
CREATE INDEX tabonce_records_expires ON tabonce_records (expires)`

const sweepBatch = 1000

var errEnded = errors.New("one of the handler's statements rolled the transaction back")

// Tx is a transaction that a handler can use but not end.
type Tx interface {
	ExecContext(ctx context.Context, query string, args ...any) (sql.Result, error)
	QueryContext(ctx context.Context, query string, args ...any) (*sql.Rows, error)
	QueryRowContext(ctx context.Context, query string, args ...any) *sql.Row
	PrepareContext(ctx context.Context, query string) (*sql.Stmt, error)
}

// Records is an idempotency.Store. SQLite has one writer at a time, so Atomic
// handlers run one at a time; replays do not wait for them.
type Records struct {
	db       *sql.DB
	get, put *sql.Stmt
	writer   chan struct{} // a mutex that queues fairly; SQLite's busy handler would poll
	stop     func()
}

// OpenRecords opens or creates the file at path, which may hold your own tables.
func OpenRecords(path string) (*Records, error) {
	db, err := open(path, url.Values{
		"_txlock": {"immediate"},
		"_pragma": {"busy_timeout(10000)", "journal_mode(WAL)", "synchronous(FULL)", "foreign_keys(ON)"},
	})
	if err != nil {
		return nil, fmt.Errorf("open the idempotency store: %w", err)
	}
	const connections = 16
	db.SetMaxOpenConns(connections)
	db.SetMaxIdleConns(connections)
	s := &Records{db: db, writer: make(chan struct{}, 1)}
	if err := s.start(context.Background()); err != nil {
		_ = db.Close()
		return nil, fmt.Errorf("open the idempotency store %s: %w", path, err)
	}
	s.stop = periodic.Every(time.Hour, "delete expired idempotency records", s.sweep)
	return s, nil
}

func (s *Records) start(ctx context.Context) (err error) {
	if err := migrate(ctx, s.db, "records", recordsFormat1); err != nil {
		return err
	}
	if s.get, err = s.db.PrepareContext(ctx, `SELECT data FROM tabonce_records WHERE id = ? AND (expires IS NULL OR expires > ?)`); err != nil {
		return err
	}
	s.put, err = s.db.PrepareContext(ctx, `REPLACE INTO tabonce_records VALUES (?, ?, ?)`)
	return err
}

// DB is the database, in which to create and read the tables that Atomic handlers write.
func (s *Records) DB() *sql.DB { return s.db }

// Close closes the file.
func (s *Records) Close() error {
	s.stop()
	return s.db.Close()
}

// Get implements idempotency.Store.
func (s *Records) Get(ctx context.Context, id idempotency.ID) ([]byte, error) {
	return get(ctx, s.get, id)
}

func get(ctx context.Context, stmt *sql.Stmt, id idempotency.ID) (data []byte, err error) {
	// Making one index lookup cancellable would cost more than the lookup.
	err = stmt.QueryRowContext(context.WithoutCancel(ctx), id[:], time.Now().UnixMilli()).Scan(&data)
	if errors.Is(err, sql.ErrNoRows) {
		return nil, nil
	}
	return data, err
}

// Update implements idempotency.Store.
func (s *Records) Update(ctx context.Context, id idempotency.ID, _ bool, change func(Tx, []byte) (*idempotency.Row, error)) error {
	select {
	case s.writer <- struct{}{}:
		defer func() { <-s.writer }()
	case <-ctx.Done():
		return ctx.Err()
	}
	ctx = context.WithoutCancel(ctx)
	conn, err := s.db.Conn(ctx)
	if err != nil {
		return err
	}
	defer conn.Close()
	tx, err := conn.BeginTx(ctx, nil)
	if err != nil {
		return err
	}
	defer func() { _ = tx.Rollback() }()
	data, err := get(ctx, tx.StmtContext(ctx, s.get), id)
	if err != nil {
		return err
	}
	var row *idempotency.Row
	ended, err := withoutCommits(conn, func() (err error) {
		row, err = change(tx, data)
		return err
	})
	switch {
	case row == nil || err != nil:
		return err
	case ended:
		return errEnded
	case row.Data == nil:
		_, err = tx.ExecContext(ctx, `DELETE FROM tabonce_records WHERE id = ?`, id[:])
	default:
		expires := sql.NullInt64{Int64: time.Now().Add(row.Keep).UnixMilli(), Valid: row.Keep != 0}
		_, err = tx.StmtContext(ctx, s.put).ExecContext(ctx, id[:], expires, row.Data)
	}
	if err != nil {
		return err
	}
	return tx.Commit()
}

// withoutCommits calls work, and reports whether conn's transaction ended
// meanwhile. Some failed statements make SQLite roll it back, after which each
// further one would commit by itself.
func withoutCommits(conn *sql.Conn, work func() error) (ended bool, err error) {
	setHooks := func(commit driver.CommitHookFn, rollback driver.RollbackHookFn) error {
		return conn.Raw(func(raw any) error {
			hooks := raw.(driver.HookRegisterer) //nolint:forcetypeassert // open names the driver
			hooks.RegisterCommitHook(commit)
			hooks.RegisterRollbackHook(rollback)
			return nil
		})
	}
	const veto = 1
	var rolledBack atomic.Bool
	if err := setHooks(func() int32 { return veto }, func() { rolledBack.Store(true) }); err != nil {
		return false, err
	}
	defer func() { _ = setHooks(nil, nil) }() // it fails only if conn is closed
	err = work()
	return rolledBack.Load(), err
}

// Claims implements idempotency.Store.
func (s *Records) Claims(ctx context.Context) (claims [][]byte, err error) {
	rows, err := s.db.QueryContext(ctx, `SELECT data FROM tabonce_records WHERE expires IS NULL`)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	for rows.Next() {
		var data []byte
		if err := rows.Scan(&data); err != nil {
			return nil, err
		}
		claims = append(claims, data)
	}
	return claims, rows.Err()
}

// sweep deletes in batches, so that handlers can write in between.
func (s *Records) sweep(ctx context.Context) error {
	const expired = `DELETE FROM tabonce_records WHERE rowid IN (SELECT rowid FROM tabonce_records WHERE expires <= ? LIMIT ?)`
	for {
		s.writer <- struct{}{}
		result, err := s.db.ExecContext(ctx, expired, time.Now().UnixMilli(), sweepBatch)
		<-s.writer
		if err != nil {
			return err
		}
		if n, err := result.RowsAffected(); n < sweepBatch {
			return err
		}
	}
}
