// Command goapp is a server of your own with the arbiter and the library's files
// in it. Run `go generate` first.
package main

import (
	"context"
	"embed"
	"errors"
	"flag"
	"io/fs"
	"log"
	"net/http"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/tabonce/tabonce/assets"
	"github.com/tabonce/tabonce/locks/server/arbiter"
	"github.com/tabonce/tabonce/locks/server/sqlite"
)

//go:generate env GOOS=js GOARCH=wasm go build -o public/page.wasm ./page

// #region embed
//go:generate go tool assets -o public/tabonce

//go:embed public
var public embed.FS

// #endregion

func main() {
	address := flag.String("http", "127.0.0.1:8080", "the address to serve on")
	flag.Parse()
	if err := serve(*address); err != nil {
		log.Fatal(err)
	}
}

func serve(address string) error {
	pages, err := fs.Sub(public, "public")
	if err != nil {
		return err
	}
	mux := http.NewServeMux()
	mux.Handle("/", http.FileServerFS(pages))

	// #region mount
	library, err := assets.Handler(public, "public/tabonce")
	if err != nil {
		return err
	}
	store, err := sqlite.OpenLocks("locks.db")
	if err != nil {
		return err
	}
	defer store.Close()
	arb, err := arbiter.New(store, arbiter.Config{})
	if err != nil {
		return err
	}
	mux.Handle("/tabonce/", library)
	mux.Handle("/tabonce/ws", arb)
	// #endregion

	server := &http.Server{Addr: address, Handler: mux, ReadHeaderTimeout: 10 * time.Second}
	stopped, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	context.AfterFunc(stopped, func() { _ = server.Close() })
	if err := server.ListenAndServe(); !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	drain, cancel := context.WithTimeout(context.Background(), 3*time.Second)
	defer cancel()
	return arb.Shutdown(drain)
}
