package jobs_test

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/tabonce/tabonce/locks/jobs"
)

const takeoverAfter = 10 * time.Second

// takingOver starts Once or Refresh with a TakeoverAfter.
var takingOver = map[string]func(*browser, jobs.Job) *operation{
	"once": func(b *browser, job jobs.Job) *operation {
		return b.start(func(ctx context.Context) (jobs.Result, error) {
			return b.tab("x").Once(ctx, key, jobs.OnceOptions{TakeoverAfter: takeoverAfter}, job)
		})
	},
	"refresh": func(b *browser, job jobs.Job) *operation {
		return b.refresh(b.tab("x"), jobs.RefreshOptions{MaxAge: time.Hour, TakeoverAfter: takeoverAfter}, job)
	},
}

func TestOneWaiterTakesOverFromAStuckJob(t *testing.T) {
	for name, start := range takingOver {
		t.Run(name, func(t *testing.T) {
			onEachBackend(t, func(b *browser) {
				log := newPolls()
				stuck := start(b, b.ignoresCancel(time.Minute, "late"))
				var waiters []*operation
				for range 3 {
					waiters = append(waiters, start(b, log.by("waiter", givesAfter(9*time.Second, "new"))))
				}
				synctest.Sleep(20 * time.Second)
				for _, c := range waiters {
					assert.Equal(b, "new", c.value())
				}
				assert.Equal(b, []string{"waiter10"}, log.take())

				synctest.Sleep(time.Minute)
				result, err := stuck.ended()
				assert.ErrorIs(b, err, jobs.ErrSuperseded)
				assert.Equal(b, "late", string(result.Value))
			})
		})
	}
}

func TestALongQueueOfHealthyAttemptsIsNotTakenOver(t *testing.T) {
	for name, start := range takingOver {
		t.Run(name, func(t *testing.T) {
			onEachBackend(t, func(b *browser) {
				log, losses := newPolls(), b.events(jobs.Lost)
				for range 4 {
					start(b, log.by("x", func(ctx context.Context, _ jobs.Attempt) ([]byte, error) {
						_ = sleep(ctx, 8*time.Second)
						return nil, errOwn
					}))
				}
				synctest.Sleep(time.Minute)
				assert.Equal(b, []string{"x0", "x8", "x16", "x24"}, log.take())
				assert.Empty(b, losses.take())
			})
		})
	}
}
