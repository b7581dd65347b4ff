package jobs

import (
	"context"
	"errors"
	"time"

	"github.com/tabonce/tabonce/locks/internal/transient"
)

const (
	firstRetry = 100 * time.Millisecond
	// longestRetry caps the pause of a helper that runs until it is stopped.
	longestRetry = 30 * time.Second
)

// A backoff gives pauses that double. Its zero value starts from firstRetry.
type backoff struct{ last time.Duration }

func (b *backoff) next(limit time.Duration) time.Duration {
	b.last = min(max(2*b.last, firstRetry), limit)
	return b.last
}

// sleep reports false if ctx ends first.
func sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-time.After(d):
		return true
	case <-ctx.Done():
		return false
	}
}

// isTransient reports whether a failure of the store or the locks is worth retrying.
func isTransient(err error) bool {
	if errors.Is(err, ErrNewerFormat) || errors.Is(err, ErrStorageDenied) {
		return false
	}
	return transient.Is(err) || errors.Is(err, ErrStorage) || isLoss(err)
}
