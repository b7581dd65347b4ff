//go:build unix

package pgtest

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"time"
)

const poolerConfig = `[databases]
* = host=127.0.0.1 port=%d user=tabonce

[pgbouncer]
listen_addr = 127.0.0.1
listen_port = %d
unix_socket_dir =
auth_type = any
pool_mode = transaction
default_pool_size = 3
log_connections = 0
log_disconnections = 0
`

// A Pooler is a PgBouncer in transaction mode, in front of a Server.
type Pooler struct {
	cmd     *exec.Cmd
	address string
}

// StartPooler starts PgBouncer, which writes to log. It fails if that is not installed.
func (s *Server) StartPooler(ctx context.Context, log io.Writer) (*Pooler, error) {
	port, err := freePort(ctx)
	if err != nil {
		return nil, err
	}
	config := filepath.Join(s.dir, fmt.Sprintf("pgbouncer-%d.ini", port))
	if err := os.WriteFile(config, fmt.Appendf(nil, poolerConfig, s.port, port), 0o644); err != nil {
		return nil, err
	}
	program, err := exec.LookPath("pgbouncer")
	if err != nil {
		program = "/usr/sbin/pgbouncer" // Debian's, which only root has on PATH
	}
	p := &Pooler{cmd: exec.CommandContext(ctx, program, config), address: fmt.Sprint("127.0.0.1:", port)}
	p.cmd.Dir, p.cmd.Stderr, p.cmd.SysProcAttr = s.dir, log, &syscall.SysProcAttr{Credential: s.owner}
	if err := p.cmd.Start(); err != nil {
		return nil, err
	}
	for deadline := time.Now().Add(30 * time.Second); ; time.Sleep(10 * time.Millisecond) {
		conn, err := new(net.Dialer).DialContext(ctx, "tcp", p.address)
		if err == nil {
			return p, conn.Close()
		}
		if time.Now().After(deadline) {
			p.Close()
			return nil, errors.Join(errors.New("pgbouncer does not listen"), err)
		}
	}
}

// URL turns the URL of one of the Server's databases into one through the pooler.
func (p *Pooler) URL(direct string) (string, error) {
	u, err := url.Parse(direct)
	if err != nil {
		return "", err
	}
	u.Host = p.address
	return u.String(), nil
}

// Close stops the pooler.
func (p *Pooler) Close() {
	_ = p.cmd.Process.Kill()
	_ = p.cmd.Wait()
}
