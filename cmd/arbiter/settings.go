package main

import (
	"errors"
	"flag"
	"fmt"
	"log/slog"
	"time"

	"github.com/tabonce/tabonce/internal/command/cli"
	"github.com/tabonce/tabonce/internal/command/service"
)

type settings struct {
	service.Settings
	http, metrics string
	drain         time.Duration
	proxies       cli.List
	addressHeader string
	userURL       string
	logLevel      slog.Level
	logJSON       bool
}

func (s *settings) define(flags *flag.FlagSet) {
	s.Define(flags)
	flags.StringVar(&s.http, "http", "127.0.0.1:8080", "the `address` to serve on")
	flags.StringVar(&s.metrics, "metrics", "", "an `address` at which to serve /metrics for Prometheus")
	flags.DurationVar(&s.drain, "drain", 0, "how long to go on serving, with /healthz failing, after a signal to stop")
	flags.Var(&s.proxies, "trusted-proxies", "the addresses or `networks` of proxies whose -address-header is believed")
	flags.StringVar(&s.addressHeader, "address-header", "X-Forwarded-For", "the `header` in which proxies give the client's address")
	flags.StringVar(&s.userURL, "user-url", "", "a `URL` of your server that names the signed-in user; it turns on locks across devices")
	flags.TextVar(&s.logLevel, "log-level", slog.LevelInfo, "the least `level` to log: debug, info, warn or error")
	flags.BoolVar(&s.logJSON, "log-json", false, "log in JSON")

	// Zero leaves the choice to the arbiter, so the defaults are stated once.
	flags.DurationVar(&s.Arbiter.Retention, "retention", 0, "how long the locks of a silent browser are kept")
	limits := &s.Arbiter.Limits
	flags.IntVar(&limits.NameBytes, "max-name-bytes", 0, "the limit on a lock's name")
	flags.IntVar(&limits.RequestsPerTab, "max-requests-per-tab", 0, "the limit on a tab's held and waiting requests")
	flags.IntVar(&limits.TabsPerScope, "max-tabs-per-scope", 0, "the limit on the tabs of one browser or user")
	flags.IntVar(&limits.ScopeBytes, "max-scope-bytes", 0, "the limit on what one browser or user keeps on the server")
	flags.IntVar(&limits.LeasesPerAddress, "max-leases-per-address", 0, "the limit on tabs from one client address")
	flags.IntVar(&limits.Leases, "max-leases", 0, "the limit on tabs in all")

	flags.Usage = func() {
		fmt.Fprintln(flags.Output(), "Usage of arbiter. Each flag is also a variable: -log-level is TABONCE_LOG_LEVEL.")
		flags.PrintDefaults()
	}
}

// complete checks the settings, and makes the arbiter's hooks from them.
func (s *settings) complete() (err error) {
	if s.http == "" {
		return errors.New("-http is empty, so there is nothing to serve on")
	}
	if s.Arbiter.Address, err = clientAddress(s.proxies, s.addressHeader); err != nil {
		return fmt.Errorf("-trusted-proxies: %w", err)
	}
	if s.userURL == "" {
		return nil
	}
	if s.Arbiter.User, err = signedInUser(s.userURL); err != nil {
		return fmt.Errorf("-user-url: %w", err)
	}
	return nil
}
