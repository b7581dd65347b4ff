package locks_test

import (
	"context"
	"errors"
	"fmt"
	"log"

	"github.com/tabonce/tabonce/locks"
	"github.com/tabonce/tabonce/locks/lockstest"
)

func ExampleManager_Request() {
	manager := lockstest.NewMemory().Tab() // in a page: browser.Open

	err := manager.Request(context.Background(), "sync", locks.Options{}, func(_ context.Context, lock locks.Lock) error {
		fmt.Println("holding", lock.Name, "in", lock.Mode, "mode")
		return nil
	})
	if err != nil {
		log.Fatal(err)
	}
	// Output: holding sync in exclusive mode
}

func ExampleManager_Request_ifAvailable() {
	browser := lockstest.NewMemory()
	busyTab, thisTab := browser.Tab(), browser.Tab()

	_ = busyTab.Request(context.Background(), "sync", locks.Options{}, func(context.Context, locks.Lock) error {
		err := thisTab.Request(context.Background(), "sync", locks.Options{IfAvailable: true}, func(context.Context, locks.Lock) error {
			fmt.Println("syncing")
			return nil
		})
		if errors.Is(err, locks.ErrBusy) {
			fmt.Println("another tab is syncing")
		}
		return nil
	})
	// Output: another tab is syncing
}

func ExampleManager_Request_steal() {
	browser := lockstest.NewMemory()
	stuckTab, thisTab := browser.Tab(), browser.Tab()

	err := stuckTab.Request(context.Background(), "sync", locks.Options{}, func(ctx context.Context, _ locks.Lock) error {
		_ = thisTab.Request(context.Background(), "sync", locks.Options{Steal: true}, func(context.Context, locks.Lock) error {
			return nil
		})
		<-ctx.Done()
		return nil
	})
	fmt.Println(err)
	// Output: lock was stolen
}

func ExampleManager_Query() {
	manager := lockstest.NewMemory().Tab()

	_ = manager.Request(context.Background(), "cache", locks.Options{Mode: locks.Shared}, func(ctx context.Context, _ locks.Lock) error {
		snapshot, err := manager.Query(ctx)
		for _, held := range snapshot.Held {
			fmt.Println(held.ClientID, "holds", held.Name, held.Mode)
		}
		return err
	})
	// Output: tab-1 holds cache shared
}
