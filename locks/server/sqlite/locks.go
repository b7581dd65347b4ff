package sqlite

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"github.com/tabonce/tabonce/locks/server/arbiter"
	"github.com/tabonce/tabonce/locks/server/internal/periodic"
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

const locksFormat2 = `
CREATE TABLE tabonce_journal (id INTEGER PRIMARY KEY, writes BLOB NOT NULL);
CREATE TABLE tabonce_boot (id TEXT NOT NULL, reserved INTEGER NOT NULL)`

const upkeepPeriod = 2 * time.Second

// Locks is an arbiter.Store for one arbiter.
type Locks struct {
	opened     time.Time
	boot       string
	stopUpkeep func()

	syncMu     sync.Mutex
	wal        *os.File // only for Sync
	syncFailed bool

	// The highest token reserved in tabonce_boot, as written and as known to be on disk.
	writtenReserve, syncedReserve atomic.Int64

	mu   sync.Mutex
	conn *conn
	journal
}

// OpenLocks opens or creates the file at path. Until Close, no other process can.
func OpenLocks(path string) (*Locks, error) { return openLocks(path, bootID()) }

func openLocks(path, boot string) (*Locks, error) {
	db, err := open(path, url.Values{
		"_txlock": {"exclusive"},
		// A commit writes whole pages, and most add only a few dozen bytes.
		"_pragma": {"page_size(1024)", "locking_mode(EXCLUSIVE)", "synchronous(NORMAL)"},
	})
	if err != nil {
		return nil, fmt.Errorf("open the lock store: %w", err)
	}
	db.SetMaxOpenConns(1)
	s := &Locks{opened: time.Now(), boot: boot, conn: &conn{db: db}}
	if err := s.start(context.Background()); err != nil {
		_, _ = s.wal.Close(), s.conn.close()
		if busy(err) {
			err = errors.New("another process is using it")
		}
		return nil, fmt.Errorf("open the lock store %s: %w", path, err)
	}
	s.stopUpkeep = periodic.Every(upkeepPeriod, "merge and sync the lock store", s.upkeep)
	return s, nil
}

func (s *Locks) start(ctx context.Context) (err error) {
	if _, err := s.conn.db.ExecContext(ctx, `PRAGMA journal_mode = WAL; PRAGMA wal_autocheckpoint = 4000`); err != nil {
		return err
	}
	if err := migrate(ctx, s.conn.db, "locks", locksFormat1, locksFormat2); err != nil {
		return err
	}
	if err := s.conn.pin(ctx); err != nil {
		return err
	}
	if err := s.readJournal(); err != nil {
		return err
	}
	if err := s.merge(); err != nil {
		return err
	}
	if err := s.checkBoot(); err != nil {
		return err
	}
	var path string // with symbolic links resolved, as SQLite names the WAL after it
	if err := s.conn.each(`SELECT file FROM pragma_database_list`, []any{&path}, nil); err != nil {
		return err
	}
	if s.wal, err = os.OpenFile(path+"-wal", os.O_RDWR, 0); err != nil {
		return err
	}
	if err := s.reserve(time.Now()); err != nil {
		return err
	}
	s.syncFailed = true // for all we know, the last process ended on a failed sync
	return s.Sync()
}

func (s *Locks) upkeep(context.Context) error {
	if s.writtenReserve.Load() > s.syncedReserve.Load() {
		if err := s.Sync(); err != nil {
			return err
		}
	}
	return s.merge()
}

// Close closes the file. Shut the arbiter down first.
func (s *Locks) Close() error {
	s.stopUpkeep()
	err := s.merge()
	s.mu.Lock()
	defer s.mu.Unlock()
	if err == nil {
		err = s.clearBoot()
	}
	return errors.Join(err, s.wal.Close(), s.conn.close())
}

// Update implements arbiter.Store. It ignores the context, since it waits only for the file.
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
	now := s.opened.Add(time.Since(s.opened))
	_ = s.reserve(now) // if that fails, grants wait for Sync
	return s.append(decide(now, tails))
}

func (s *Locks) read(scope arbiter.ScopeID) (arbiter.Tail, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	tail, unmerged := arbiter.Tail{Whole: true, Floor: s.floor}, s.unmerged[scope]
	var e arbiter.Entry
	err := s.conn.each(`SELECT seq, data FROM tabonce_log WHERE scope = ? AND seq >= ? ORDER BY seq`,
		[]any{&e.Seq, &e.Data}, func() { tail.Entries = append(tail.Entries, e) }, scope[:], unmerged.Trim)
	tail.Entries = append(tail.Entries, unmerged.Append...)
	return tail, err
}

// Sync implements arbiter.Store. SQLite could sync as it commits, but would take no
// other commit meanwhile. So this syncs the write-ahead log itself, which is all
// that synchronous=FULL adds to NORMAL.
func (s *Locks) Sync() (err error) {
	s.syncMu.Lock()
	defer s.syncMu.Unlock()
	reserved := s.writtenReserve.Load()
	if s.syncFailed {
		// The kernel reports a failed write only once, and does not try it again.
		// A checkpoint writes those pages afresh.
		s.mu.Lock()
		err = s.conn.exec(`PRAGMA wal_checkpoint(TRUNCATE)`)
		s.mu.Unlock()
	}
	if err == nil {
		err = syncData(s.wal)
	}
	if s.syncFailed = err != nil; !s.syncFailed {
		s.syncedReserve.Store(reserved)
	}
	return err
}

// Watch implements arbiter.Store. There is no other process to hear from.
func (*Locks) Watch(context.Context, func(arbiter.ScopeID), func()) {}

// Idle implements arbiter.Store. It looks at one scope at a time, so that
// grants go on in between.
func (s *Locks) Idle(ctx context.Context, before int64, limit int) (idle []arbiter.ScopeID, err error) {
	const newest = `SELECT scope, seq FROM tabonce_log WHERE scope < ? ORDER BY scope DESC, seq DESC LIMIT 1`
	below := []byte("\xff\xff\xff\xff\xff\xff\xff\xff\xff\xff\xff\xff\xff\xff\xff\xff\xff") // longer than any scope
	for err = s.merge(); err == nil && below != nil && len(idle) < limit; {
		var scope []byte
		var seq int64
		s.mu.Lock()
		err = errors.Join(ctx.Err(), s.conn.each(newest, []any{&scope, &seq}, nil, below))
		s.mu.Unlock()
		if below = scope; len(scope) == len(arbiter.ScopeID{}) && seq < before {
			idle = append(idle, arbiter.ScopeID(scope))
		}
	}
	return idle, err
}
