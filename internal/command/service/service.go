// Package service is the wiring that devserver and arbiter share: a store, the
// arbiter on it, the library's files, and listeners that drain.
package service

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"net/http"
	"path/filepath"
	"sync/atomic"
	"time"

	"github.com/tabonce/tabonce/internal/command/cli"
	"github.com/tabonce/tabonce/internal/command/site"
	"github.com/tabonce/tabonce/locks/server/arbiter"
	"github.com/tabonce/tabonce/locks/server/postgres"
	"github.com/tabonce/tabonce/locks/server/sqlite"
)

// Settings are what both commands can be told.
type Settings struct {
	Data                     string
	Postgres, PostgresListen string
	Arbiter                  arbiter.Config
}

// Define adds the flags that fill s.
func (s *Settings) Define(flags *flag.FlagSet) {
	flags.StringVar(&s.Data, "data", ".tabonce", "the `folder` for what is kept between runs")
	flags.StringVar(&s.Postgres, "postgres", "", "the `URL` of a PostgreSQL database to use in place of SQLite")
	flags.StringVar(&s.PostgresListen, "postgres-listen", "", "a direct `URL` for LISTEN, if -postgres leads to a pooler")
	flags.DurationVar(&s.Arbiter.Lease, "lease", 10*time.Second, "how long a client with no lifeline keeps its locks while it is cut off")
	flags.Var((*cli.List)(&s.Arbiter.Origins), "origins", "other `origins` whose pages may use the arbiter, such as https://app.example.com")
}

// A Service is a running arbiter and the routes to it.
type Service struct {
	*http.ServeMux
	Arbiter *arbiter.Arbiter

	store    io.Closer
	draining atomic.Bool
}

type store interface {
	arbiter.Store
	io.Closer
}

// Start opens the store, and mounts the library under /tabonce/.
func Start(ctx context.Context, s Settings) (*Service, error) {
	library, err := site.Library(ctx, s.Data)
	if err != nil {
		return nil, err
	}
	store, err := openStore(ctx, s)
	if err != nil {
		return nil, err
	}
	arb, err := arbiter.New(store, s.Arbiter)
	if err != nil {
		return nil, errors.Join(err, store.Close())
	}
	service := &Service{ServeMux: http.NewServeMux(), Arbiter: arb, store: store}
	service.Handle("/tabonce/", library)
	service.Handle("/tabonce/ws", arb)
	service.HandleFunc("/healthz", service.health)
	return service, nil
}

func openStore(ctx context.Context, s Settings) (store, error) {
	if s.Postgres != "" {
		return postgres.OpenLocks(ctx, s.Postgres, postgres.LocksOptions{ListenURL: s.PostgresListen})
	}
	if s.PostgresListen != "" {
		return nil, errors.New("-postgres-listen needs -postgres")
	}
	return sqlite.OpenLocks(filepath.Join(s.Data, "locks.db"))
}

func (s *Service) health(w http.ResponseWriter, r *http.Request) {
	ctx, cancel := context.WithTimeout(r.Context(), 2*time.Second)
	defer cancel()
	w.Header().Set("Cache-Control", "no-store")
	if s.draining.Load() || s.Arbiter.Ready(ctx) != nil {
		http.Error(w, "not ready", http.StatusServiceUnavailable) // the cause is in the log, not for the public
		return
	}
	fmt.Fprintln(w, "ok")
}

// SetDraining makes /healthz fail from now on, while all else is still served.
func (s *Service) SetDraining() { s.draining.Store(true) }

// Close asks the tabs to reconnect, and closes the store.
func (s *Service) Close() error {
	ctx, cancel := context.WithTimeout(context.Background(), drainTimeout)
	defer cancel()
	_ = s.Arbiter.Shutdown(ctx) // a tab that does not answer the close loses nothing
	return s.store.Close()
}
