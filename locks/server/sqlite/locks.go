package sqlite

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"net/url"
	"sync"
	"time"

	"github.com/tabonce/tabonce/locks/server/arbiter"
)

const locksFormat1 = `
CREATE TABLE tabonce_log (
	scope BLOB NOT NULL,
	seq   INTEGER NOT NULL,
	data  BLOB NOT NULL,
	PRIMARY KEY (scope, seq)
) WITHOUT ROWID;
CREATE TABLE tabonce_floor (seq INTEGER NOT NULL);
INSERT INTO tabonce_floor VALUES (0)`

// Locks is an arbiter.Store for one arbiter.
type Locks struct {
	db     *sql.DB
	opened time.Time

	mu     sync.Mutex
	conn   *sql.Conn
	stmts  map[string]*sql.Stmt
	synced bool // whether commits wait for fsync
}

// OpenLocks opens or creates the file at path. Until Close, no other process can.
func OpenLocks(path string) (*Locks, error) {
	db, err := open(path, url.Values{
		"_txlock": {"exclusive"},
		// Small pages, since a commit writes one for each scope that it touches.
		"_pragma": {"page_size(1024)", "locking_mode(EXCLUSIVE)", "synchronous(FULL)"},
	})
	if err != nil {
		return nil, fmt.Errorf("open the lock store: %w", err)
	}
	db.SetMaxOpenConns(1)
	s := &Locks{db: db, opened: time.Now(), stmts: map[string]*sql.Stmt{}, synced: true}
	if err := s.start(context.Background()); err != nil {
		_ = db.Close()
		if busy(err) {
			err = errors.New("another process is using it")
		}
		return nil, fmt.Errorf("open the lock store %s: %w", path, err)
	}
	return s, nil
}

func (s *Locks) start(ctx context.Context) (err error) {
	if _, err := s.db.ExecContext(ctx, `PRAGMA journal_mode = WAL; PRAGMA wal_autocheckpoint = 4000`); err != nil {
		return err
	}
	if err := migrate(ctx, s.db, "locks", locksFormat1); err != nil {
		return err
	}
	s.conn, err = s.db.Conn(ctx)
	return err
}

// Close closes the file. Shut the arbiter down first.
func (s *Locks) Close() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, stmt := range s.stmts {
		_ = stmt.Close()
	}
	_ = s.conn.Close()
	return s.db.Close()
}

// Update implements arbiter.Store. It ignores the context, since it waits only for the disk.
func (s *Locks) Update(_ context.Context, cursors []arbiter.Cursor, decide func(time.Time, []arbiter.Tail) []arbiter.Write) (err error) {
	tails := make([]arbiter.Tail, len(cursors))
	for i, cursor := range cursors {
		if cursor.Seq != 0 {
			continue
		}
		if tails[i], err = s.read(cursor.Scope); err != nil {
			return err
		}
	}
	// Monotonic time, so that setting the machine's clock cannot shorten a lease.
	return s.write(decide(s.opened.Add(time.Since(s.opened)), tails))
}

func (s *Locks) read(scope arbiter.ScopeID) (arbiter.Tail, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	tail := arbiter.Tail{Whole: true}
	err := s.each(`SELECT seq, data FROM tabonce_log WHERE scope = ? ORDER BY seq`, func(row *sql.Rows) error {
		var e arbiter.Entry
		err := row.Scan(&e.Seq, &e.Data)
		tail.Entries = append(tail.Entries, e)
		return err
	}, scope[:])
	if err == nil && len(tail.Entries) == 0 {
		err = s.each(`SELECT seq FROM tabonce_floor`, func(row *sql.Rows) error { return row.Scan(&tail.Floor) })
	}
	return tail, err
}

func (s *Locks) write(writes []arbiter.Write) error {
	durability := arbiter.Droppable
	for _, w := range writes {
		durability = max(durability, w.Durability)
	}
	if durability == arbiter.Droppable {
		return nil
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if err := s.setSynced(durability == arbiter.Synced); err != nil {
		return err
	}
	err := s.exec(`BEGIN`)
	for _, w := range writes {
		if err == nil && w.Durability > arbiter.Droppable {
			err = s.apply(w)
		}
	}
	if err == nil {
		err = s.exec(`COMMIT`)
	}
	if err != nil {
		_ = s.exec(`ROLLBACK`) // after some errors SQLite has done it already
	}
	return err
}

// setSynced picks whether commits wait for fsync. The WAL is written in order,
// so a commit that does makes all earlier ones durable too.
func (s *Locks) setSynced(synced bool) error {
	if synced == s.synced {
		return nil
	}
	pragma := `PRAGMA synchronous = NORMAL`
	if synced {
		pragma = `PRAGMA synchronous = FULL`
	}
	// Not prepared ahead: this pragma takes effect when it is compiled.
	if _, err := s.conn.ExecContext(context.Background(), pragma); err != nil {
		return err
	}
	s.synced = synced
	return nil
}

func (s *Locks) apply(w arbiter.Write) error {
	for _, e := range w.Append {
		if err := s.exec(`INSERT INTO tabonce_log VALUES (?, ?, ?)`, w.Scope[:], e.Seq, e.Data); err != nil {
			return err
		}
	}
	if w.Trim == 0 {
		return nil
	}
	if len(w.Append) == 0 {
		if err := s.exec(`UPDATE tabonce_floor SET seq = max(seq, ?)`, w.Trim); err != nil {
			return err
		}
	}
	return s.exec(`DELETE FROM tabonce_log WHERE scope = ? AND seq < ?`, w.Scope[:], w.Trim)
}

// Watch implements arbiter.Store. There is no other process to hear from.
func (*Locks) Watch(context.Context, func(arbiter.ScopeID), func()) {}

// Idle implements arbiter.Store. It looks at one scope at a time, so that
// grants go on in between.
func (s *Locks) Idle(ctx context.Context, before int64, limit int) (idle []arbiter.ScopeID, err error) {
	const newest = `SELECT scope, seq FROM tabonce_log WHERE scope < ? ORDER BY scope DESC, seq DESC LIMIT 1`
	below := []byte("\xff\xff\xff\xff\xff\xff\xff\xff\xff\xff\xff\xff\xff\xff\xff\xff\xff") // longer than any scope
	for err == nil && below != nil && len(idle) < limit {
		var scope []byte
		var seq int64
		s.mu.Lock()
		err = errors.Join(ctx.Err(), s.each(newest, func(row *sql.Rows) error { return row.Scan(&scope, &seq) }, below))
		s.mu.Unlock()
		if below = scope; len(scope) == len(arbiter.ScopeID{}) && seq < before {
			idle = append(idle, arbiter.ScopeID(scope))
		}
	}
	return idle, err
}

func (s *Locks) prepared(query string) (*sql.Stmt, error) {
	if stmt := s.stmts[query]; stmt != nil {
		return stmt, nil
	}
	stmt, err := s.conn.PrepareContext(context.Background(), query)
	if err == nil {
		s.stmts[query] = stmt
	}
	return stmt, err
}

func (s *Locks) exec(query string, args ...any) error {
	stmt, err := s.prepared(query)
	if err == nil {
		_, err = stmt.ExecContext(context.Background(), args...)
	}
	return err
}

func (s *Locks) each(query string, scan func(*sql.Rows) error, args ...any) error {
	stmt, err := s.prepared(query)
	if err != nil {
		return err
	}
	rows, err := stmt.QueryContext(context.Background(), args...)
	if err != nil {
		return err
	}
	defer rows.Close()
	for rows.Next() {
		if err := scan(rows); err != nil {
			return err
		}
	}
	return rows.Err()
}
