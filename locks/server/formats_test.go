//go:build unix

package server_test

import (
	"database/sql"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tabonce/tabonce/locks/server/arbiter"
	"github.com/tabonce/tabonce/locks/server/idempotency"
)

// The tables as the first release made them. These must not follow the stores' code.
const (
	formatOnePostgres = `
		CREATE TABLE tabonce_formats (store text PRIMARY KEY, version integer NOT NULL);
		CREATE TABLE tabonce_log (scope bytea NOT NULL, seq bigint NOT NULL, data bytea NOT NULL, PRIMARY KEY (scope, seq));
		CREATE TABLE tabonce_floor (seq bigint NOT NULL);
		CREATE TABLE tabonce_records (id bytea PRIMARY KEY, expires timestamptz, data bytea NOT NULL);
		CREATE INDEX tabonce_records_expires ON tabonce_records (expires);
		INSERT INTO tabonce_formats VALUES ('locks', 1), ('records', 1);
		INSERT INTO tabonce_floor VALUES (7);`
	formatOneSQLite = `
		CREATE TABLE tabonce_formats (store TEXT PRIMARY KEY, version INTEGER NOT NULL);
		CREATE TABLE tabonce_records (id BLOB NOT NULL UNIQUE, expires INTEGER, data BLOB NOT NULL);
		CREATE INDEX tabonce_records_expires ON tabonce_records (expires);
		INSERT INTO tabonce_formats VALUES ('records', 1);`
)

// restoreFormatOne fills a new location with records that the first release wrote.
// Each line of the file has a record's key, and its id and data in hex.
// The claim's deadline is set back to 1970, so that it has lapsed on any clock.
func restoreFormatOne(t *testing.T, where location) location {
	t.Helper()
	script, insert, expires := formatOneSQLite, `INSERT INTO tabonce_records VALUES (x'%s', %s, x'%s');`, `1 << 62`
	if where.isPostgres() {
		script, insert, expires = formatOnePostgres, `INSERT INTO tabonce_records VALUES ('\x%s', %s, '\x%s');`, `'infinity'`
	}
	records, err := os.ReadFile("testdata/format1-records.txt")
	require.NoError(t, err)
	for line := range strings.Lines(string(records)) {
		fields, expires := strings.Fields(line), expires
		if fields[0] == "claim" {
			expires = "NULL"
		}
		script += fmt.Sprintf(insert, fields[1], expires, fields[2])
	}
	if where.isPostgres() {
		where.exec(t, script)
		return where
	}
	folder := t.TempDir() // a path that needs no escaping
	db, err := sql.Open("sqlite", filepath.Join(folder, "records.db"))
	require.NoError(t, err)
	defer db.Close()
	_, err = db.ExecContext(t.Context(), script)
	require.NoError(t, err)
	return location(folder)
}

func TestFormatOneRecordsStillReplay(t *testing.T) {
	onEachStore(t, func(t *testing.T, where location) {
		s, ctx := restoreFormatOne(t, where).app(t), t.Context()
		for _, h := range []http.Handler{s.atomic(report, defaults), s.wrapped(report, defaults)} {
			assert.Equal(t, "report 1", send(h, newRequest(ctx, "/reports?draft", "json", `{"day":1}`, "Content-Type", "application/json")).body)
			assert.Equal(t, 422, send(h, newRequest(ctx, "/reports?draft", "json", `{"day":2}`, "Content-Type", "application/json")).status)
			assert.Equal(t, "report 2", send(h, newRequest(ctx, "/f/a%2Fb/c", "slash", "")).body)
			assert.Equal(t, "report 3", send(h, upload(t, "upload", "scan", "a.txt", "one")).body)
			assert.Equal(t, "report 4", send(parsing(100, h), upload(t, "parsed", "scan", "a.txt", "one")).body)
			assert.Equal(t, 429, send(h, newRequest(ctx, "/reports", "refused", "")).status, "its handler's writes were committed")
			assert.Equal(t, "report", send(h, newRequest(ctx, "/reports", "gzip", "")).body)
			assert.True(t, send(h, newRequest(ctx, "/reports", "br", "", "Accept-Encoding", "gzip, br")).replayed())
			assert.Equal(t, 406, send(h, newRequest(ctx, "/reports", "br", "")).status)
		}
		assert.Zero(t, s.effects(t))
	})
}

func TestAFormatOneClaimCanBeSettled(t *testing.T) {
	onEachStore(t, func(t *testing.T, where location) {
		s, ctx := restoreFormatOne(t, where).app(t), t.Context()
		post := func(body string) response {
			return send(s.wrapped(report, defaults), newRequest(ctx, "/f/a%2Fb/c", "claim", body))
		}
		assertProblem(t, post("body"), 500, "Outcome unknown")
		unknown, err := s.external(defaults).Unknown(ctx)
		require.NoError(t, err)
		require.Equal(t, []idempotency.Key{{Principal: "first", Method: "POST", Path: "/f/a/b/c", Value: "claim"}}, unknown)
		require.NoError(t, s.external(defaults).Settle(ctx, unknown[0], &idempotency.Response{Status: 200, Body: []byte("found")}))
		assert.Equal(t, "found", post("body").body)
		assert.Equal(t, 422, post("another").status)
	})
}

func TestAFormatOneFloorKeepsItsValueAndGetsAKey(t *testing.T) {
	t.Parallel()
	where := restoreFormatOne(t, newDatabase(t))
	assert.EqualValues(t, 7, update(t, where.locks(t), arbiter.Cursor{Scope: one}).Floor)
	keys, err := where.app(t).query(`SELECT count(*) FROM pg_index WHERE indrelid = 'tabonce_floor'::regclass AND indisprimary`)
	require.NoError(t, err)
	assert.Equal(t, 1, keys)
}
