// Command server is what the soak test kills: the arbiter, and reports that an
// idempotency key protects.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"net/http"
	"runtime"

	"github.com/tabonce/tabonce/internal/command/cli"
	"github.com/tabonce/tabonce/internal/command/service"
	"github.com/tabonce/tabonce/locks/server/idempotency"
	"github.com/tabonce/tabonce/locks/server/sqlite"
)

func main() {
	cli.Main("soak server", func(ctx context.Context, flags *flag.FlagSet, parse func() error) error {
		var settings service.Settings
		settings.Define(flags)
		address := flags.String("http", "", "the `address` to listen on")
		pages := flags.String("static", "", "the `folder` of pages")
		reports := flags.String("reports", "", "the `file` of reports, which outlasts the arbiter's data")
		if err := parse(); err != nil {
			return err
		}
		listener, err := service.Listen(ctx, "http", *address)
		if err != nil {
			return err
		}
		app, err := service.Start(ctx, settings)
		if err != nil {
			return err
		}
		app.Handle("/", http.FileServer(http.Dir(*pages)))
		app.HandleFunc("GET /memory", memory)
		if err = mountReports(app.ServeMux, *reports); err == nil {
			err = service.Serve(ctx, service.Endpoint{Listener: listener, Handler: app})
		}
		return errors.Join(err, app.Close())
	})
}

func memory(w http.ResponseWriter, _ *http.Request) {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	fmt.Fprint(w, stats.HeapAlloc+stats.StackInuse)
}

// mountReports keeps a row for each report made, with nothing but the
// middleware to stop a second one for a day.
func mountReports(mux *http.ServeMux, path string) error {
	records, err := sqlite.OpenRecords(path)
	if err != nil {
		return err
	}
	db := records.DB()
	if _, err = db.Exec(`CREATE TABLE IF NOT EXISTS reports (day INTEGER NOT NULL)`); err != nil {
		return err
	}
	everyone := func(*http.Request) (string, error) { return "everyone", nil }
	mux.Handle("POST /reports", idempotency.Atomic(records, everyone, func(w http.ResponseWriter, r *http.Request, tx sqlite.Tx) {
		if _, err := tx.ExecContext(r.Context(), `INSERT INTO reports VALUES (?)`, r.FormValue("day")); err != nil {
			http.Error(w, err.Error(), http.StatusInternalServerError)
		}
	}, idempotency.Options{}))
	mux.HandleFunc("GET /reports", func(w http.ResponseWriter, r *http.Request) {
		var days string
		if err := db.QueryRowContext(r.Context(), `SELECT json_group_array(day ORDER BY day) FROM reports`).Scan(&days); err != nil {
			http.Error(w, err.Error(), http.StatusInternalServerError)
			return
		}
		fmt.Fprint(w, days)
	})
	return nil
}
