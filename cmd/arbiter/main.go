// Command arbiter serves the library's files and the arbiter under /tabonce/,
// for applications whose own server is not written in Go. It speaks plain HTTP
// and belongs behind the application's proxy.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log/slog"
	"net/http"
	"os"
	"time"

	"github.com/tabonce/tabonce/internal/command/cli"
	"github.com/tabonce/tabonce/internal/command/service"
)

func main() {
	cli.Main("arbiter", func(ctx context.Context, flags *flag.FlagSet, parse func() error) error {
		var s settings
		s.define(flags)
		if err := parse(); err != nil {
			return err
		}
		if err := cli.FillFromEnvironment(flags); err != nil {
			return err
		}
		if err := s.complete(); err != nil {
			return err
		}
		if s.logJSON {
			slog.SetDefault(slog.New(slog.NewJSONHandler(os.Stderr, &slog.HandlerOptions{Level: s.logLevel})))
		} else {
			slog.SetLogLoggerLevel(s.logLevel)
		}
		return run(ctx, s)
	})
}

func run(ctx context.Context, s settings) (err error) {
	public, err := service.Listen(ctx, "http", s.http)
	if err != nil {
		return err
	}
	app, err := service.Start(ctx, s.Settings)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, app.Close()) }()
	app.HandleFunc("/livez", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprintln(w, "ok") })

	endpoints := []service.Endpoint{{Listener: public, Handler: app}}
	if s.metrics != "" {
		private, err := service.Listen(ctx, "metrics", s.metrics)
		if err != nil {
			return err
		}
		endpoints = append(endpoints, service.Endpoint{Listener: private, Handler: metrics(app.Arbiter.Stats)})
		slog.Info("serving metrics", "address", private.Addr().String())
	}
	slog.Info("serving", "address", public.Addr().String())

	// Go on serving until the load balancer has seen /healthz fail.
	serving, stop := context.WithCancel(context.WithoutCancel(ctx))
	defer stop()
	context.AfterFunc(ctx, func() {
		app.SetDraining()
		slog.Info("draining", "delay", s.drain.String())
		time.AfterFunc(s.drain, stop)
	})
	return service.Serve(serving, endpoints...)
}
