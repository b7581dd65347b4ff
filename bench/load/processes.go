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

// A rig starts servers on loopback, each in its own process, and clears up after them.
type rig struct {
	arbiter  string
	wrapper  []string // a command that runs the servers started from now on
	cleanUps []func()
}

type server struct {
	address string
	pid     int
}

func (r *rig) onClose(cleanUp func()) { r.cleanUps = append(r.cleanUps, cleanUp) }

func (r *rig) close() {
	for _, cleanUp := range slices.Backward(r.cleanUps) {
		cleanUp()
	}
}

func (r *rig) folder() (string, error) {
	dir, err := os.MkdirTemp("", "tabonce-bench")
	r.onClose(func() { _ = os.RemoveAll(dir) })
	return dir, err
}

// serve runs a handler in this process.
func (r *rig) serve(handler http.Handler) (url string) {
	s := httptest.NewServer(handler)
	r.onClose(s.Close)
	return s.URL
}

func (r *rig) startPostgres(ctx context.Context) (url string, err error) {
	pg, err := pgtest.Start(ctx)
	if err != nil {
		return "", err
	}
	r.onClose(func() { _ = pg.Close() })
	return pg.NewDatabase(ctx)
}

func (r *rig) startArbiter(ctx context.Context, flags ...string) (server, error) {
	return r.start(ctx, r.arbiter, "/healthz", func(address, dir string) []string {
		return append(flags, "-http", address, "-data", dir)
	})
}

func (r *rig) startEtcd(ctx context.Context) (server, error) {
	peer, err := freeAddress()
	if err != nil {
		return server{}, err
	}
	return r.start(ctx, "etcd", "/health", func(address, dir string) []string {
		return []string{
			"--data-dir", dir, "--listen-client-urls", "http://" + address, "--advertise-client-urls", "http://" + address,
			"--listen-peer-urls", "http://" + peer, "--initial-advertise-peer-urls", "http://" + peer,
			"--initial-cluster", "default=http://" + peer,
		}
	})
}

func (r *rig) start(ctx context.Context, program, healthPath string, args func(address, dir string) []string) (server, error) {
	address, err := freeAddress()
	if err != nil {
		return server{}, err
	}
	dir, err := r.folder()
	if err != nil {
		return server{}, err
	}
	var log bytes.Buffer
	line := slices.Concat(r.wrapper, []string{program}, args(address, dir))
	cmd := exec.CommandContext(ctx, line[0], line[1:]...)
	cmd.Stderr = &log
	if err := cmd.Start(); err != nil {
		return server{}, err
	}
	stop := func() { _, _ = cmd.Process.Kill(), cmd.Wait() }
	r.onClose(stop)
	for began := time.Now(); ctx.Err() == nil && time.Since(began) < 20*time.Second; time.Sleep(50 * time.Millisecond) {
		if healthy("http://" + address + healthPath) {
			return server{address, cmd.Process.Pid}, nil
		}
	}
	stop()
	return server{}, fmt.Errorf("%s did not start: %s", program, &log)
}

func healthy(url string) bool {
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
