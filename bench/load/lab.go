//go:build unix

package main

import (
	"bytes"
	"context"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/tabonce/tabonce/internal/test/pgtest"
)

// A lab starts servers on loopback, each in its own process, and clears up after them.
type lab struct {
	arbiter  string
	cleanUps []func()
}

type server struct {
	address string
	pid     int
}

func (l *lab) later(cleanUp func()) { l.cleanUps = append(l.cleanUps, cleanUp) }

func (l *lab) close() {
	for _, cleanUp := range slices.Backward(l.cleanUps) {
		cleanUp()
	}
}

func (l *lab) folder() (string, error) {
	dir, err := os.MkdirTemp("", "tabonce-bench")
	l.later(func() { _ = os.RemoveAll(dir) })
	return dir, err
}

// serve is the exception: it runs in this process.
func (l *lab) serve(handler http.Handler) (url string) {
	s := httptest.NewServer(handler)
	l.later(s.Close)
	return s.URL
}

func (l *lab) startPostgres(ctx context.Context) (url string, err error) {
	pg, err := pgtest.Start(ctx)
	if err != nil {
		return "", err
	}
	l.later(func() { _ = pg.Close() })
	return pg.NewDatabase(ctx)
}

func (l *lab) startArbiter(ctx context.Context, flags ...string) (server, error) {
	return l.start(ctx, l.arbiter, "/healthz", func(address, dir string) []string {
		return append(flags, "-http", address, "-data", dir)
	})
}

func (l *lab) startEtcd(ctx context.Context) (server, error) {
	peer, err := freeAddress()
	if err != nil {
		return server{}, err
	}
	return l.start(ctx, "etcd", "/health", func(address, dir string) []string {
		return []string{
			"--data-dir", dir, "--listen-client-urls", "http://" + address, "--advertise-client-urls", "http://" + address,
			"--listen-peer-urls", "http://" + peer, "--initial-advertise-peer-urls", "http://" + peer,
			"--initial-cluster", "default=http://" + peer,
		}
	})
}

func (l *lab) start(ctx context.Context, program, healthPath string, args func(address, dir string) []string) (server, error) {
	address, err := freeAddress()
	if err != nil {
		return server{}, err
	}
	dir, err := l.folder()
	if err != nil {
		return server{}, err
	}
	var log bytes.Buffer
	cmd := exec.CommandContext(ctx, program, args(address, dir)...)
	cmd.Stderr = &log
	if err := cmd.Start(); err != nil {
		return server{}, err
	}
	stop := func() { _, _ = cmd.Process.Kill(), cmd.Wait() }
	l.later(stop)
	for began := time.Now(); ctx.Err() == nil && time.Since(began) < 20*time.Second; time.Sleep(50 * time.Millisecond) {
		if answers("http://" + address + healthPath) {
			return server{address, cmd.Process.Pid}, nil
		}
	}
	stop()
	return server{}, fmt.Errorf("%s did not start: %s", program, &log)
}

func answers(url string) bool {
	response, err := http.Get(url)
	if err != nil {
		return false
	}
	defer response.Body.Close()
	return response.StatusCode == http.StatusOK
}

func freeAddress() (string, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return "", err
	}
	return listener.Addr().String(), listener.Close()
}

func (s server) residentKiB(ctx context.Context) (float64, error) {
	out, err := exec.CommandContext(ctx, "ps", "-o", "rss=", "-p", strconv.Itoa(s.pid)).Output()
	if err != nil {
		return 0, fmt.Errorf("ps: %w", err)
	}
	return strconv.ParseFloat(strings.TrimSpace(string(out)), 64)
}
