//go:build !js

package arbiter_test

import (
	"context"
	"fmt"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"

	"github.com/tabonce/tabonce/locks/server/arbiter"
	"github.com/tabonce/tabonce/locks/server/sqlite"
)

func ExampleNew() {
	dir, err := os.MkdirTemp("", "arbiter")
	if err != nil {
		log.Panic(err)
	}
	defer os.RemoveAll(dir)

	store, err := sqlite.OpenLocks(filepath.Join(dir, "locks.db"))
	if err != nil {
		log.Panic(err)
	}
	defer store.Close()

	a, err := arbiter.New(store, arbiter.Config{})
	if err != nil {
		log.Panic(err)
	}
	mux := http.NewServeMux()
	mux.Handle("/tabonce/ws", a)
	server := httptest.NewServer(mux)
	defer server.Close()

	ctx := context.Background()
	fmt.Println("ready:", a.Ready(ctx) == nil)
	if err := a.Shutdown(ctx); err != nil {
		log.Panic(err)
	}
	fmt.Println(a.Ready(ctx))
	// Output:
	// ready: true
	// the arbiter is shutting down
}
