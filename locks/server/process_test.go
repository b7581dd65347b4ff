//go:build unix

package server_test

import (
	"context"
	"io"
	"log"
	"log/slog"
	"net"
	"net/http"
	"os"
	"os/exec"
	"os/signal"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/tabonce/tabonce/locks/server/arbiter"
	"github.com/tabonce/tabonce/locks/server/idempotency"
)

const (
	storeVariable = "TABONCE_TEST_STORE"
	lease         = 3 * time.Second
)

// serve is what this test binary does when it is run as a server.
func serve(where string) {
	must := func(err error) {
		if err != nil {
			log.Fatal(err)
		}
	}
	slog.SetDefault(slog.New(slog.DiscardHandler))
	log.SetOutput(os.Stderr)
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM)
	defer stop()
	store, err := location(where).openLocks(ctx)
	must(err)
	app, err := location(where).openApp(ctx)
	must(err)
	a, err := arbiter.New(store, arbiter.Config{Lease: lease})
	must(err)

	dieAt := func(r *http.Request, step string) {
		if r.Header.Get("Die") == step {
			_ = syscall.Kill(os.Getpid(), syscall.SIGKILL)
			select {}
		}
	}
	mayDie := func(w http.ResponseWriter, r *http.Request, query statement) {
		report(w, r, query)
		dieAt(r, "in the handler")
	}
	mux := http.NewServeMux()
	mux.Handle("/ws", a)
	mux.Handle("/reports", app.atomic(mayDie, defaults))
	mux.Handle("/charge", app.wrapped(mayDie, idempotency.Options{ClaimTimeout: time.Second}))
	mux.HandleFunc("/disk", func(_ http.ResponseWriter, r *http.Request) {
		var limit syscall.Rlimit
		must(syscall.Getrlimit(syscall.RLIMIT_FSIZE, &limit))
		if limit.Cur = limit.Max; r.URL.RawQuery == "full" {
			limit.Cur = 0 // the kernel refuses every write to a file
		}
		must(syscall.Setrlimit(syscall.RLIMIT_FSIZE, &limit))
	})
	listener, err := net.FileListener(os.NewFile(3, "listener"))
	must(err)
	server := &http.Server{ReadHeaderTimeout: timeout, Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		mux.ServeHTTP(w, r)
		dieAt(r, "after the commit")
	})}
	go func() { _ = server.Serve(listener) }()
	<-ctx.Done()
	_ = listener.Close()
	must(a.Shutdown(context.Background()))
	must(store.Close())
}

// A process is a server that keeps its address across restarts.
type process struct {
	t       *testing.T
	where   location
	address string
	cmd     *exec.Cmd
}

func startProcess(t *testing.T, where location) *process {
	t.Helper()
	p := &process{t: t, where: where, address: "127.0.0.1:0"}
	p.start()
	t.Cleanup(func() { p.stop(syscall.SIGKILL) })
	return p
}

func (p *process) command() *exec.Cmd {
	cmd := exec.CommandContext(p.t.Context(), os.Args[0])
	cmd.Env = append(os.Environ(), storeVariable+"="+string(p.where), "GORACE=halt_on_error=1 atexit_sleep_ms=0")
	return cmd
}

func (p *process) start() {
	listener, err := new(net.ListenConfig).Listen(p.t.Context(), "tcp", p.address)
	require.NoError(p.t, err)
	file, err := listener.(*net.TCPListener).File()
	require.NoError(p.t, err)
	p.address, p.cmd = listener.Addr().String(), p.command()
	p.cmd.ExtraFiles, p.cmd.Stderr = []*os.File{file}, p.t.Output()
	require.NoError(p.t, p.cmd.Start())
	_, _ = file.Close(), listener.Close()
	require.Equal(p.t, http.StatusNotFound, p.post("/", "").status)
}

func (p *process) stop(signal syscall.Signal) {
	_ = p.cmd.Process.Signal(signal)
	if err := p.cmd.Wait(); signal == syscall.SIGTERM {
		require.NoError(p.t, err)
	}
}

func (p *process) restart(signal syscall.Signal) {
	p.stop(signal)
	p.start()
}

// post gives status zero if the server died.
func (p *process) post(path, key string, headers ...string) response {
	r := newRequest(p.t.Context(), "http://"+p.address+path, key, "", headers...)
	r.RequestURI, r.Close = "", true
	resp, err := http.DefaultClient.Do(r)
	if err != nil {
		return response{}
	}
	defer resp.Body.Close()
	body, _ := io.ReadAll(resp.Body)
	return response{resp.StatusCode, string(body), resp.Header}
}
