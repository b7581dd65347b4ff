// Command devices is an example of locks across devices: all browsers of one
// user elect one leader, whose writes are fenced. It signs anyone in as anyone,
// so it listens on loopback only. From the repository's root:
//
//	go run ./cmd/assets -o dist/assets
//	go run ./examples/devices -assets dist/assets
package main

import (
	"embed"
	"flag"
	"fmt"
	"log"
	"net/http"
	"os"
	"path/filepath"
	"time"

	"github.com/tabonce/tabonce/assets"
	"github.com/tabonce/tabonce/locks/server/arbiter"
	"github.com/tabonce/tabonce/locks/server/sqlite"
)

//go:embed page
var page embed.FS

func main() {
	port := flag.Int("port", 8080, "the port to listen on")
	library := flag.String("assets", "dist/assets", "the folder that cmd/assets wrote")
	data := flag.String("data", ".tabonce/devices", "the folder for the databases")
	flag.Parse()
	log.Fatal(run(fmt.Sprint("127.0.0.1:", *port), *library, *data))
}

func run(address, libraryDir, data string) error {
	library, err := assets.Handler(os.DirFS(libraryDir), ".")
	if err != nil {
		return err
	}
	home, err := assets.Handler(page, "page")
	if err != nil {
		return err
	}
	store, err := sqlite.OpenLocks(filepath.Join(data, "locks.db"))
	if err != nil {
		return err
	}
	sessions := &sessions{}
	statuses, err := openStatuses(filepath.Join(data, "statuses.db"), sessions)
	if err != nil {
		return err
	}

	// #region hook
	locks, err := arbiter.New(store, arbiter.Config{
		User: sessions.user, // func(*http.Request) (string, error)
	})
	// #endregion
	if err != nil {
		return err
	}

	mux := http.NewServeMux()
	mux.Handle("/", home)
	mux.Handle("/tabonce/", library)
	mux.Handle("/tabonce/ws", locks)
	mux.HandleFunc("POST /sign-in", sessions.signIn)
	mux.HandleFunc("POST /sign-out", sessions.signOut)
	mux.HandleFunc("GET /status", statuses.get)
	mux.HandleFunc("PUT /status", statuses.put)
	log.Printf("open http://%s in two browsers", address)
	server := &http.Server{Addr: address, Handler: http.NewCrossOriginProtection().Handler(mux), ReadHeaderTimeout: 10 * time.Second}
	return server.ListenAndServe()
}
