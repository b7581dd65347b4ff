//go:build !js

package remote_test

import (
	"context"
	"fmt"
	"log"
	"net/http/httptest"

	"github.com/tabonce/tabonce/locks"
	"github.com/tabonce/tabonce/locks/internal/test/testbed"
	"github.com/tabonce/tabonce/locks/remote"
	"github.com/tabonce/tabonce/locks/server/arbiter"
)

func ExampleNew() {
	url, stop := startArbiter()
	defer stop()

	client := remote.New(remote.Config{
		Transport: remote.WebSocket{URL: url, Scope: "a secret that the workers share"},
	})
	defer client.Close()
	manager := locks.New(client)

	err := manager.Request(context.Background(), "import", locks.Options{}, func(_ context.Context, lock locks.Lock) error {
		fmt.Println("has a fencing token:", lock.Token > 0)
		return nil
	})
	if err != nil {
		log.Panic(err)
	}
	// Output: has a fencing token: true
}

func startArbiter() (url string, stop func()) {
	a, err := arbiter.New(testbed.NewDisk(false).Mount(), arbiter.Config{})
	if err != nil {
		log.Panic(err)
	}
	server := httptest.NewServer(a)
	return server.URL, func() {
		_ = a.Shutdown(context.Background())
		server.Close()
	}
}
