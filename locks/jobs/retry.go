package jobs

import (
	"context"
	"errors"
	"strings"
	"time"

	"github.com/tabonce/tabonce/locks"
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

// transient reports whether a failure of the store or the locks can pass. The
// arbiter names a limit, and a browser its exception, only in text.
func transient(err error) bool {
	switch {
	case errors.Is(err, ErrNewerFormat), errors.Is(err, ErrStorageDenied):
		return false
	case errors.Is(err, locks.ErrLimit):
		return !strings.Contains(err.Error(), "a name may have")
	case errors.Is(err, locks.ErrUnavailable):
		// A back end waits out an outage by itself, so this is a refusal, unless it
		// is the exception that the web platform reserves for transient failures.
		return strings.Contains(err.Error(), "UnknownError")
	}
	return errors.Is(err, ErrStorage) || isLoss(err)
}
