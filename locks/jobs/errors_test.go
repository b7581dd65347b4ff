package jobs_test

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tabonce/tabonce/locks"
	"github.com/tabonce/tabonce/locks/internal/test/jobstoretest"
	"github.com/tabonce/tabonce/locks/jobs"
)

// storedHelpers calls each helper that uses the Store, and returns their errors.
func (b *browser) storedHelpers(tab *jobs.Runner, key string) []error {
	ctx, cancel := context.WithTimeout(b.Context(), time.Minute)
	defer cancel()
	_, once := tab.Once(ctx, key, jobs.OnceOptions{}, b.mustNotRun)
	_, refresh := tab.Refresh(ctx, key, forAMinute, b.mustNotRun)
	return []error{
		once, refresh,
		tab.Poll(ctx, key, everySecond, b.mustNotRun),
		tab.Watch(ctx, key, func([]byte, time.Time) { b.Error("there was a value") }),
		tab.Forget(ctx, key),
	}
}

func TestAJobsOwnErrorIsNeverTakenForTheLocks(t *testing.T) {
	onEachBackend(t, func(b *browser) {
		tab, misread := b.tab("a"), b.events(jobs.Skipped, jobs.Lost)
		for _, own := range []error{locks.ErrBusy, locks.ErrStolen, locks.ErrLost, locks.ErrUnavailable, context.Canceled} {
			runs := 0
			task := func(context.Context, locks.Lock) error { runs++; return own }
			job := func(context.Context, jobs.Attempt) ([]byte, error) { runs++; return nil, own }

			ran, err := tab.IfFree(b.Context(), key, jobs.Options{}, task)
			assert.True(b, ran)
			assert.Same(b, own, err)
			assert.Same(b, own, tab.Lead(b.Context(), key, jobs.Options{}, task))
			_, err = tab.Once(b.Context(), key, jobs.OnceOptions{}, job)
			assert.Same(b, own, err)
			result, err := tab.Refresh(b.Context(), key, jobs.RefreshOptions{IfAvailable: true}, job)
			assert.Same(b, own, err)
			assert.Equal(b, jobs.Result{Ran: true}, result)
			assert.Equal(b, 4, runs)
		}
		assert.Empty(b, misread.take())
	})
}

func TestAJobsOwnErrorSurvivesALoss(t *testing.T) {
	onMemory(t, func(b *browser) {
		c := b.once(b.tab("a"), jobs.Options{}, func(ctx context.Context, _ jobs.Attempt) ([]byte, error) {
			<-ctx.Done()
			return nil, errOwn
		})
		b.steal(0)
		_, err := c.ended()
		assert.ErrorIs(b, err, errOwn)
		assert.ErrorIs(b, err, locks.ErrStolen)
	})
}

func TestAJobsOwnErrorSurvivesATimeout(t *testing.T) {
	onMemory(t, func(b *browser) {
		c := b.once(b.tab("a"), jobs.Options{RunTimeout: time.Millisecond}, func(ctx context.Context, _ jobs.Attempt) ([]byte, error) {
			return nil, errors.Join(errOwn, sleep(ctx, time.Hour))
		})
		_, err := c.ended()
		assert.ErrorIs(b, err, errOwn)
		assert.ErrorIs(b, err, jobs.ErrRunTimeout)
	})
}

func TestAFailedReadIsAnErrorAndNeverNotDone(t *testing.T) {
	onMemory(t, func(b *browser) {
		b.store.failReads.Store(true)
		for _, err := range b.storedHelpers(b.tab("a"), key)[:2] {
			assert.ErrorIs(b, err, jobs.ErrStorage)
			assert.ErrorIs(b, err, errDisk)
		}
	})
}

func TestANewerRecordIsRefusedAndLeftAlone(t *testing.T) {
	onMemory(t, func(b *browser) {
		newer := []byte{3, 'x'}
		jobstoretest.Put(b.T, &b.store, "record/job", newer)
		for _, err := range b.storedHelpers(b.tab("a"), key) {
			assert.ErrorIs(b, err, jobs.ErrNewerFormat)
		}
		assert.Equal(b, newer, jobstoretest.Get(b.T, &b.store, "record/job"))
	})
}

func TestACorruptMarkerIsAnErrorUntilForgotten(t *testing.T) {
	for _, damaged := range []string{"record/job", "value/job"} {
		onMemory(t, func(b *browser) {
			tab := b.tab("a")
			b.once(tab, jobs.Options{}, gives("v"))
			jobstoretest.Put(b.T, &b.store, damaged, []byte{})
			_, err := b.once(tab, jobs.Options{}, b.mustNotRun).ended()
			assert.ErrorIs(b, err, jobs.ErrCorrupt)
			require.NoError(b, tab.Forget(b.Context(), key))
			_, err = b.once(tab, jobs.Options{}, gives("v")).ended()
			assert.NoError(b, err)
		})
	}
}

type devices struct{ locks.Backend }

func (devices) Kind() locks.Kind { return locks.Devices }

func TestOnlyLeadAndIfFreeWorkAcrossDevicesOrWithoutAStore(t *testing.T) {
	onMemory(t, func(b *browser) {
		for _, tab := range []*jobs.Runner{
			jobs.New(locks.New(devices{b.manager().Backend()}), jobs.Config{Store: &b.store}),
			jobs.New(b.manager(), jobs.Config{}),
		} {
			for _, err := range b.storedHelpers(tab, key) {
				assert.ErrorIs(b, err, locks.ErrInvalid)
			}
			var tokens []uint64
			task := func(_ context.Context, lock locks.Lock) error { tokens = append(tokens, lock.Token); return nil }
			_, err := tab.IfFree(b.Context(), key, jobs.Options{}, task)
			require.NoError(b, err)
			require.NoError(b, tab.Lead(b.Context(), key, jobs.Options{}, task))
			require.Len(b, tokens, 2)
			assert.IsIncreasing(b, tokens)
		}
	})
}

func TestBadArgumentsAreRefusedWithTheReason(t *testing.T) {
	onMemory(t, func(b *browser) {
		tab, ctx := b.tab("a"), b.Context()
		for bad, reason := range map[string]string{"": "empty", "-x": "reserved", "\xff": "Unicode"} {
			for _, err := range b.storedHelpers(tab, bad) {
				assert.ErrorIs(b, err, locks.ErrInvalid)
				assert.ErrorContains(b, err, reason)
			}
		}
		errorOf := func(_ jobs.Result, err error) error { return err }
		for reason, err := range map[string]error{
			"nil":           tab.Lead(ctx, key, jobs.Options{}, nil),
			"timeout":       errorOf(tab.Once(ctx, key, jobs.OnceOptions{RunTimeout: -1}, b.mustNotRun)),
			"retention":     errorOf(tab.Once(ctx, key, jobs.OnceOptions{Retention: -1}, b.mustNotRun)),
			"maximum age":   errorOf(tab.Refresh(ctx, key, jobs.RefreshOptions{MaxAge: -1}, b.mustNotRun)),
			"ifAvailable":   errorOf(tab.Refresh(ctx, key, jobs.RefreshOptions{IfAvailable: true, TakeoverAfter: 1}, b.mustNotRun)),
			"above zero":    tab.Poll(ctx, key, jobs.PollOptions{}, b.mustNotRun),
			"takeover time": tab.Poll(ctx, key, jobs.PollOptions{Every: 1, TakeoverAfter: 1}, b.mustNotRun),
		} {
			assert.ErrorIs(b, err, locks.ErrInvalid)
			assert.ErrorContains(b, err, reason)
		}
	})
}
