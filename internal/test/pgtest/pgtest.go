//go:build unix

// Package pgtest runs a real PostgreSQL in a temporary folder, for tests and benchmarks.
package pgtest

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"strconv"
	"sync/atomic"
	"syscall"

	"github.com/jackc/pgx/v5"
)

// A Server listens on loopback, with PostgreSQL's default settings.
type Server struct {
	bin, dir  string
	port      int
	owner     *syscall.Credential // PostgreSQL refuses to run as root
	databases atomic.Int64
}

// Start creates a cluster and starts it. It fails if PostgreSQL is not installed.
func Start(ctx context.Context) (*Server, error) {
	s := &Server{}
	if debian, _ := filepath.Glob("/usr/lib/postgresql/*/bin/initdb"); len(debian) > 0 {
		s.bin = filepath.Dir(debian[len(debian)-1])
	}
	var err error
	if s.port, err = freePort(ctx); err != nil {
		return nil, err
	}
	if s.dir, err = os.MkdirTemp("", "tabonce-pg"); err != nil {
		return nil, err
	}
	err = s.runAsNobodyIfRoot()
	if err == nil {
		err = s.run(ctx, "initdb", "--no-sync", "--auth=trust", "--username=tabonce", "--encoding=UTF8", "--locale=C")
	}
	if err == nil {
		err = s.control(ctx, "start")
	}
	if err != nil {
		return nil, errors.Join(err, os.RemoveAll(s.dir))
	}
	return s, nil
}

func freePort(ctx context.Context) (int, error) {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", "127.0.0.1:0")
	if err != nil {
		return 0, err
	}
	return listener.Addr().(*net.TCPAddr).Port, listener.Close() //nolint:forcetypeassert // the network is tcp
}

func (s *Server) runAsNobodyIfRoot() error {
	if os.Geteuid() != 0 {
		return nil
	}
	nobody, err := user.Lookup("nobody")
	if err != nil {
		return err
	}
	uid, _ := strconv.Atoi(nobody.Uid)
	gid, _ := strconv.Atoi(nobody.Gid)
	s.owner = &syscall.Credential{Uid: uint32(uid), Gid: uint32(gid)}
	return os.Chown(s.dir, uid, gid)
}

// NewDatabase creates an empty database, and returns its URL.
func (s *Server) NewDatabase(ctx context.Context) (url string, err error) {
	base := fmt.Sprintf("postgres://tabonce@127.0.0.1:%d/", s.port)
	conn, err := pgx.Connect(ctx, base+"postgres")
	if err != nil {
		return "", err
	}
	defer conn.Close(ctx)
	name := fmt.Sprint("db", s.databases.Add(1))
	_, err = conn.Exec(ctx, "CREATE DATABASE "+name)
	return base + name, err
}

// Crash stops the server with no checkpoint, and waits until it has recovered.
func (s *Server) Crash(ctx context.Context) error {
	return s.control(ctx, "restart", "--mode=immediate")
}

// Close stops the server and deletes its files.
func (s *Server) Close() error {
	return errors.Join(s.control(context.Background(), "stop", "--mode=immediate"), os.RemoveAll(s.dir))
}

func (s *Server) control(ctx context.Context, args ...string) error {
	settings := fmt.Sprintf("-p %d -h 127.0.0.1 -k ''", s.port)
	return s.run(ctx, "pg_ctl", append(args, "--wait", "--log=log", "--options="+settings)...)
}

func (s *Server) run(ctx context.Context, program string, args ...string) error {
	cmd := exec.CommandContext(ctx, filepath.Join(s.bin, program), append(args, "--pgdata=data")...)
	cmd.Dir, cmd.SysProcAttr = s.dir, &syscall.SysProcAttr{Credential: s.owner}
	if out, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("%s: %w: %s", program, err, out)
	}
	return nil
}
