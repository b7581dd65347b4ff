// Command write fills each kind of store, and lists what it put there. It builds only in the
// first release's source, where write.sh runs it.
package main

import (
	"context"
	"encoding/json"
	"os"
	"os/exec"
	"regexp"
	"time"

	"github.com/tabonce/tabonce/internal/pgtest"
	"github.com/tabonce/tabonce/locks/server/postgres"
	"github.com/tabonce/tabonce/locks/server/sqlite"
)

// century keeps the stores from expiring.
const century = 100 * 365 * 24 * time.Hour

var ctx = context.Background()

func check(err error) {
	if err != nil {
		panic(err)
	}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}

func list(file string, scopes []scope, exchanges []exchange) {
	text := must(json.MarshalIndent(map[string]any{"Scopes": scopes, "Exchanges": exchanges}, "", "  "))
	check(os.WriteFile(file, append(text, '\n'), 0o644))
}

func main() {
	check(os.Chdir(os.Args[1]))

	locks, records := must(sqlite.OpenLocks("locks.db")), must(sqlite.OpenRecords("records.db"))
	list("sqlite.json", writeLocks(locks), writeRecords(records))
	check(locks.Close())
	check(records.Close())

	pg := must(pgtest.Start(ctx))
	defer pg.Close()
	url := must(pg.NewDatabase(ctx))
	list("postgres.json", writeLocks(must(postgres.OpenLocks(ctx, url, postgres.LocksOptions{}))), writeRecords(must(postgres.OpenRecords(ctx, url))))
	dump := must(exec.Command("pg_dump", "--inserts", "--no-owner", url).Output())
	notSQL := regexp.MustCompile(`(?m)^(\\.*|--.*|)\n`)
	check(os.WriteFile("postgres.sql", notSQL.ReplaceAll(dump, nil), 0o644))
}
