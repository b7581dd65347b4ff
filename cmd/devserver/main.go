// Command devserver serves the library, the arbiter, and either the demo or your
// own pages, over HTTPS and plain HTTP.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"net/http"
	"os"

	"github.com/tabonce/tabonce/demo/server"
	"github.com/tabonce/tabonce/internal/command/cli"
	"github.com/tabonce/tabonce/internal/command/service"
	"github.com/tabonce/tabonce/internal/command/site"
)

type settings struct {
	service.Settings
	http, https, cert, key, static string
}

func main() {
	cli.Main("devserver", func(ctx context.Context, flags *flag.FlagSet, parse func() error) error {
		var s settings
		s.Define(flags)
		flags.StringVar(&s.http, "http", "127.0.0.1:8080", "the `address` for plain HTTP; empty for none")
		flags.StringVar(&s.https, "https", "127.0.0.1:8443", "the `address` for HTTPS; empty for none")
		flags.StringVar(&s.cert, "cert", "", "a certificate `file`, such as mkcert's, in place of a self-signed one")
		flags.StringVar(&s.key, "key", "", "the key `file` for -cert")
		flags.StringVar(&s.static, "static", "", "a `folder` of your own pages to serve in place of the demo")
		if err := parse(); err != nil {
			return err
		}
		if err := s.check(); err != nil {
			return err
		}
		return run(ctx, s)
	})
}

func (s settings) check() error {
	switch {
	case s.http == "" && s.https == "":
		return errors.New("-http and -https are both empty, so there is nothing to serve on")
	case (s.cert == "") != (s.key == ""):
		return errors.New("-cert and -key go together")
	case s.static == "":
		return nil
	}
	if _, err := os.ReadDir(s.static); err != nil {
		return fmt.Errorf("-static: %w", err)
	}
	return nil
}

func run(ctx context.Context, s settings) (err error) {
	endpoints, err := listen(ctx, s)
	if err != nil {
		return err
	}
	app, err := service.Start(ctx, s.Settings)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, app.Close()) }()

	if s.static != "" {
		app.Handle("/", staticPages(s))
	} else {
		pages, err := openDemo(ctx, s, app.Arbiter)
		if err != nil {
			return err
		}
		defer pages.Close()
		app.Handle("/", pages)
	}
	for i := range endpoints {
		endpoints[i].Handler = app
	}
	printAddresses(endpoints, s.cert == "")
	return service.Serve(ctx, endpoints...)
}

func openDemo(ctx context.Context, s settings, arbiter http.Handler) (*server.Demo, error) {
	page, err := site.Demo(ctx, s.Data)
	if err != nil {
		return nil, err
	}
	return server.Open(ctx, server.Config{Page: page, Arbiter: arbiter, Data: s.Data, Postgres: s.Postgres})
}
