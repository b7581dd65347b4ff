// Command server is what the soak test kills: the pages, the library's files, an API
// for the jobs, and the arbiter unless -no-arbiter is given.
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
	"github.com/tabonce/tabonce/internal/command/site"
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
		noArbiter := flags.Bool("no-arbiter", false, "serve the library's files as a static host would")
		if err := parse(); err != nil {
			return err
		}
		listener, err := service.Listen(ctx, "http", *address)
		if err != nil {
			return err
		}
		library, err := site.Library(ctx, settings.Data)
		if err != nil {
			return err
		}
		mux := http.NewServeMux()
		mux.Handle("/", http.FileServer(http.Dir(*pages)))
		mux.Handle("/tabonce/", library)
		mux.HandleFunc("GET /data", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "data") })
		mux.HandleFunc("GET /memory", memory)
		if err := mountReports(mux, *reports); err != nil {
			return err
		}
		endpoint := service.Endpoint{Listener: listener, Handler: mux}
		if *noArbiter {
			return service.Serve(ctx, endpoint)
		}
		arbiter, err := service.Start(ctx, settings)
		if err != nil {
			return err
		}
		mux.Handle("/tabonce/ws", arbiter)
		return errors.Join(service.Serve(ctx, endpoint), arbiter.Close())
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
