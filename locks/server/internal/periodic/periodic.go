// Package periodic runs a store's background clean-up.
package periodic

import (
	"context"
	"log/slog"
	"sync"
	"time"
)

// Every calls work now and then after each period, until stop is called.
func Every(period time.Duration, name string, work func(context.Context) error) (stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() {
		for ctx.Err() == nil {
			if err := work(ctx); err != nil && ctx.Err() == nil {
				slog.Error("tabonce: a periodic task failed", "task", name, "error", err)
			}
			select {
			case <-ctx.Done():
			case <-time.After(period):
			}
		}
	})
	return func() {
		cancel()
		running.Wait()
	}
}
