package samples

import (
	"context"
	"errors"
	"io"
	"net/http"
	"time"

	"github.com/tabonce/tabonce/locks/jobs"
)

// PollOrders polls in one tab at a time, until ctx ends. The runner is from jobstate.NewRunner.
func PollOrders(ctx context.Context, runner *jobs.Runner) error {
	opts := jobs.PollOptions{Every: 2 * time.Second}
	return runner.Poll(ctx, "orders", opts, func(ctx context.Context, _ jobs.Attempt) ([]byte, error) {
		req, err := http.NewRequestWithContext(ctx, http.MethodGet, "/api/orders", nil)
		if err != nil {
			return nil, err
		}
		res, err := http.DefaultClient.Do(req)
		if err != nil {
			return nil, err
		}
		defer res.Body.Close()
		if res.StatusCode != http.StatusOK {
			return nil, errors.New(res.Status)
		}
		return io.ReadAll(res.Body)
	})
}

// WatchOrders shows each answer, in any tab, until ctx ends.
func WatchOrders(ctx context.Context, runner *jobs.Runner, show func([]byte)) error {
	return runner.Watch(ctx, "orders", func(orders []byte, _ time.Time) { show(orders) })
}

// PollNow has the leader poll at once, from any tab.
func PollNow(ctx context.Context, runner *jobs.Runner) error {
	return runner.Expire(ctx, "orders")
}
