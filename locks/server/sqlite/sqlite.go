// Package sqlite keeps the arbiter's locks and the idempotency records in
// SQLite files, with no server and no cgo. Give each its own file, or a slow
// handler would hold up grants.
package sqlite

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strings"

	driver "modernc.org/sqlite"
	codes "modernc.org/sqlite/lib"
)

// open opens a database, and if need be creates the file and its folder, readable
// by their owner alone.
func open(path string, settings url.Values) (*sql.DB, error) {
	path, err := filepath.Abs(path)
	if err != nil {
		return nil, err
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return nil, err
	}
	// Closing a file that this process has open in SQLite would drop its locks,
	// hence O_EXCL.
	if file, err := os.OpenFile(path, os.O_CREATE|os.O_EXCL, 0o600); err == nil {
		_ = file.Close()
	} else if !errors.Is(err, os.ErrExist) {
		return nil, err
	}
	settings.Add("_pragma", "fullfsync(ON)") // on macOS, a plain fsync leaves data in the drive's cache
	name := url.URL{Scheme: "file", Path: "/" + strings.TrimPrefix(filepath.ToSlash(path), "/"), RawQuery: settings.Encode()}
	return sql.Open("sqlite", name.String())
}

// migrate brings one store's tables up to date; step n makes format n+1. The
// version is a row, not user_version, which an application's own tables may use.
func migrate(ctx context.Context, db *sql.DB, store string, steps ...string) error {
	tx, err := db.BeginTx(ctx, nil)
	if err != nil {
		return err
	}
	defer func() { _ = tx.Rollback() }()
	const create = `CREATE TABLE IF NOT EXISTS tabonce_formats (store TEXT PRIMARY KEY, version INTEGER NOT NULL)`
	if _, err := tx.ExecContext(ctx, create); err != nil {
		return err
	}
	var version int
	if err := tx.QueryRowContext(ctx, `SELECT coalesce(max(version), 0) FROM tabonce_formats WHERE store = ?`, store).Scan(&version); err != nil {
		return err
	}
	if version > len(steps) {
		return fmt.Errorf("it is in format %d, and this build knows only %d", version, len(steps))
	}
	for ; version < len(steps); version++ {
		if _, err := tx.ExecContext(ctx, steps[version]); err != nil {
			return err
		}
		if _, err := tx.ExecContext(ctx, `REPLACE INTO tabonce_formats VALUES (?, ?)`, store, version+1); err != nil {
			return err
		}
	}
	return tx.Commit()
}

func busy(err error) bool {
	var e *driver.Error
	return errors.As(err, &e) && e.Code()&0xff == codes.SQLITE_BUSY
}
