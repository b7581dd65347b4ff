package samples

import (
	"context"
	"errors"
	"io"
	"net/http"
	"time"

	"github.com/tabonce/tabonce/locks/jobs"
)

// DailyReport returns today's report. The runner is from jobstate.NewRunner.
func DailyReport(ctx context.Context, runner *jobs.Runner, user string) ([]byte, error) {
	day := jobs.Day(time.Now(), time.UTC)
	key := jobs.Key("report", user, day)
	report, err := runner.Once(ctx, key, jobs.OnceOptions{}, func(ctx context.Context, a jobs.Attempt) ([]byte, error) {
		req, err := http.NewRequestWithContext(ctx, http.MethodPost, "/api/reports/"+day, nil)
		if err != nil {
			return nil, err
		}
		req.Header.Set("Idempotency-Key", a.IdempotencyKey)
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
	return report.Value, err
}
