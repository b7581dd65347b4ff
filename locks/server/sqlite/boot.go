package sqlite

import (
	"log/slog"
	"time"

	"github.com/tabonce/tabonce/locks/server/arbiter"
)

// reserveAhead is how far ahead of the clock tokens are reserved. A store in use
// syncs twice in this time, and after a power cut it may wait this long to open.
const reserveAhead = 10 * time.Second

// Reserved implements arbiter.Store. It is zero on a system with no boot id, where
// the store could not tell a power cut from a killed process.
func (s *Locks) Reserved() int64 { return s.syncedReserve.Load() }

// reserve extends the reservation once half of it is used. The extension takes effect at the next Sync.
func (s *Locks) reserve(now time.Time) error {
	if s.boot == "" || now.Add(reserveAhead/2).UnixMicro() < s.writtenReserve.Load() {
		return nil
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	upTo := max(now.Add(reserveAhead).UnixMicro(), s.writtenReserve.Load())
	if err := s.conn.exec(`REPLACE INTO tabonce_boot (rowid, id, reserved) VALUES (1, ?, ?)`, s.boot, upTo); err != nil {
		return err
	}
	s.writtenReserve.Store(upTo)
	return nil
}

// checkBoot finds out whether writes were lost. Unsynced writes survive a killed process in
// the kernel's cache. So they can be lost only if the store was left open and the machine has
// restarted, which changes its boot id.
func (s *Locks) checkBoot() error {
	var boot string
	var reserved int64
	if err := s.conn.each(`SELECT id, reserved FROM tabonce_boot`, []any{&boot, &reserved}, nil); err != nil {
		return err
	}
	if boot == "" || boot == s.boot {
		s.writtenReserve.Store(reserved)
		return nil
	}
	slog.Warn("tabonce: the machine stopped with the lock store open; tabs will declare their locks again")
	// Wait until the clock passes the reserved tokens, since an empty store takes its tokens from the clock.
	time.Sleep(min(time.Until(time.UnixMicro(reserved)), reserveAhead))
	s.floor = max(s.floor, reserved)
	identity := arbiter.IdentityScope()
	return s.conn.transact(func() error {
		if err := s.conn.exec(`DELETE FROM tabonce_log WHERE scope = ?`, identity[:]); err != nil {
			return err
		}
		if err := s.storeFloor(); err != nil {
			return err
		}
		return s.clearBoot()
	})
}

// clearBoot notes that no write is in doubt. SQLite recovers commits in order, so if
// this one survives a power cut, all earlier ones do.
func (s *Locks) clearBoot() error { return s.conn.exec(`DELETE FROM tabonce_boot`) }
