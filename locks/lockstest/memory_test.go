package lockstest_test

import (
	"context"
	"fmt"
	"testing"

	"github.com/tabonce/tabonce/locks"
	"github.com/tabonce/tabonce/locks/lockstest"
)

func TestMemoryBehavesLikeWebLocks(t *testing.T) {
	lockstest.Run(t, func(*testing.T) func() *locks.Manager { return lockstest.NewMemory().Tab })
}

func ExampleNewMemory() {
	browser := lockstest.NewMemory()
	first, second := browser.Tab(), browser.Tab()

	err := first.Request(context.Background(), "sync", locks.Options{}, func(ctx context.Context, _ locks.Lock) error {
		return second.Request(ctx, "sync", locks.Options{IfAvailable: true}, func(context.Context, locks.Lock) error {
			return nil
		})
	})
	fmt.Println(err)
	// Output: lock is busy
}
