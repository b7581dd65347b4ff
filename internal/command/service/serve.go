package service

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"strconv"
	"time"

	"golang.org/x/sync/errgroup"
)

const drainTimeout = 3 * time.Second

// An Endpoint is a listener and what it serves.
type Endpoint struct {
	net.Listener
	Handler http.Handler
	TLS     *tls.Config // nil for plain HTTP
}

// Listen binds the address given to a flag. A bare port means loopback.
func Listen(ctx context.Context, flag, address string) (net.Listener, error) {
	if _, err := strconv.Atoi(address); err == nil {
		address = "127.0.0.1:" + address
	}
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", address)
	if err != nil {
		return nil, fmt.Errorf("-%s: %w", flag, err)
	}
	return listener, nil
}

// Serve runs until ctx ends or a listener fails, then lets requests finish.
func Serve(ctx context.Context, endpoints ...Endpoint) error {
	group, ctx := errgroup.WithContext(ctx)
	for _, e := range endpoints {
		level := slog.LevelError // panics, and failures to accept
		if e.TLS != nil {
			level = slog.LevelDebug // mostly browsers refusing a self-signed certificate
		}
		server := &http.Server{
			Handler: e.Handler, TLSConfig: e.TLS, ReadHeaderTimeout: 10 * time.Second, IdleTimeout: 2 * time.Minute,
			ErrorLog: slog.NewLogLogger(slog.Default().Handler(), level),
		}
		group.Go(func() error {
			if e.TLS != nil {
				return server.ServeTLS(e, "", "")
			}
			return server.Serve(e)
		})
		group.Go(func() error {
			<-ctx.Done()
			drain, cancel := context.WithTimeout(context.WithoutCancel(ctx), drainTimeout)
			defer cancel()
			_ = server.Shutdown(drain)
			return server.Close()
		})
	}
	if err := group.Wait(); !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return nil
}
