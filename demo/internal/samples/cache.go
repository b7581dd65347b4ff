package samples

import (
	"context"
	"errors"
	"io"
	"net/http"
	"time"

	"github.com/tabonce/tabonce/locks/jobs"
)

// Rate returns a rate that is at most 10 seconds old. The runner is from jobstate.NewRunner.
func Rate(ctx context.Context, runner *jobs.Runner) ([]byte, error) {
	opts := jobs.RefreshOptions{MaxAge: 10 * time.Second}
	rate, err := runner.Refresh(ctx, "rate", opts, func(ctx context.Context, _ jobs.Attempt) ([]byte, error) {
		req, err := http.NewRequestWithContext(ctx, http.MethodGet, "/api/rate", nil)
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
	return rate.Value, err
}
