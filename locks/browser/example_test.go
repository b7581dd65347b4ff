//go:build js

package browser_test

import (
	"context"
	"fmt"
	"log"

	"github.com/tabonce/tabonce/locks"
	"github.com/tabonce/tabonce/locks/browser"
	"github.com/tabonce/tabonce/locks/remote"
)

func ExampleOpen() {
	manager, err := browser.Open(browser.Options{})
	if err != nil {
		log.Fatal(err)
	}
	err = manager.Request(context.Background(), "inbox", locks.Options{}, func(_ context.Context, lock locks.Lock) error {
		fmt.Printf("no other tab holds %q\n", lock.Name)
		return nil
	})
	if err != nil {
		log.Fatal(err)
	}
	// Output: no other tab holds "inbox"
}

func ExampleWatchState() {
	manager, err := browser.Open(browser.Options{ForceArbiter: true})
	if err != nil {
		log.Fatal(err)
	}
	stop := browser.WatchState(manager, func(state remote.State) { fmt.Println(state) })
	defer stop()
	// Output: idle
}
