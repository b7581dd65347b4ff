package jobs_test

import (
	"context"
	"fmt"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tabonce/tabonce/locks"
	"github.com/tabonce/tabonce/locks/jobs"
	"github.com/tabonce/tabonce/locks/lockstest"
)

func TestOfFiveTabsOneRunsAndAllGetItsValue(t *testing.T) {
	onEachBackend(t, func(b *browser) {
		events := b.events(jobs.Started, jobs.Completed, jobs.Skipped)
		first := b.once(b.tab("a"), jobs.Options{}, givesAfter(time.Second, "report"))
		var others []*operation
		for range 4 {
			others = append(others, b.once(b.tab("b"), jobs.Options{}, b.mustNotRun))
		}
		synctest.Sleep(time.Second)
		want, err := first.ended()
		require.NoError(b, err)
		assert.True(b, want.Ran)
		assert.WithinRange(b, want.At, time.Now().Add(-time.Second/2), time.Now())
		for _, other := range others {
			got, err := other.ended()
			require.NoError(b, err)
			assert.Equal(b, jobs.Result{Value: []byte("report"), At: want.At}, got)
		}
		const skip = "b skipped: done"
		assert.Equal(b, []string{"a started", "a completed", skip, skip, skip, skip}, events.take())
	})
}

func TestAJobWithNoValueIsDoneToo(t *testing.T) {
	onMemory(t, func(b *browser) {
		b.once(b.tab("a"), jobs.Options{}, func(context.Context, jobs.Attempt) ([]byte, error) { return nil, nil })
		result, err := b.once(b.tab("b"), jobs.Options{}, b.mustNotRun).ended()
		require.NoError(b, err)
		assert.False(b, result.At.IsZero())
	})
}

func TestAFailedJobLeavesNoMarkerAndTheWaiterRuns(t *testing.T) {
	for name, fail := range map[string]func() error{
		"error": func() error { return errOwn },
		"panic": func() error { panic(errOwn) },
	} {
		t.Run(name, func(t *testing.T) {
			onEachBackend(t, func(b *browser) {
				attempts, failures := &recorder{}, b.events(jobs.Failed)
				first := b.once(b.tab("a"), jobs.Options{}, func(_ context.Context, a jobs.Attempt) ([]byte, error) {
					attempts.note(fmt.Sprint(a.Number, a.IdempotencyKey))
					time.Sleep(time.Second)
					return []byte("half"), fail()
				})
				second := b.once(b.tab("b"), jobs.Options{}, func(_ context.Context, a jobs.Attempt) ([]byte, error) {
					attempts.note(fmt.Sprint(a.Number, a.IdempotencyKey))
					return []byte("whole"), nil
				})
				synctest.Sleep(900 * time.Millisecond)
				result, err := first.ended()
				assert.ErrorIs(b, err, errOwn)
				assert.Equal(b, jobs.Result{Ran: true}, result)
				assert.Equal(b, []string{"a failed: " + err.Error()}, failures.take())
				result, err = second.ended()
				require.NoError(b, err)
				assert.Equal(b, "whole", string(result.Value))
				assert.Equal(b, []string{"1job", "2job"}, attempts.take())
			})
		})
	}
}

func TestTheRunTimeoutAndTheWaitTimeoutAreApart(t *testing.T) {
	onEachBackend(t, func(b *browser) {
		hung := b.once(b.tab("a"), jobs.Options{RunTimeout: 5 * time.Second, WaitTimeout: time.Second}, givesAfter(time.Hour, "never"))
		impatient := b.once(b.tab("b"), jobs.Options{WaitTimeout: time.Second}, b.mustNotRun)
		patient := b.once(b.tab("c"), jobs.Options{RunTimeout: time.Second}, gives("c"))
		synctest.Sleep(4 * time.Second)
		_, err := impatient.ended()
		assert.Same(b, jobs.ErrWaitTimeout, err)
		assert.True(b, hung.running(), "the wait timeout ended a run")

		synctest.Sleep(time.Second)
		_, err = hung.ended()
		assert.Same(b, jobs.ErrRunTimeout, err)
		result, err := patient.ended()
		require.NoError(b, err)
		assert.True(b, result.Ran)
	})
}

func TestWorkThatSucceedsTooLateIsStillRecorded(t *testing.T) {
	onEachBackend(t, func(b *browser) {
		late := b.once(b.tab("a"), jobs.Options{RunTimeout: time.Second}, b.ignoresCancel(2*time.Second, "late"))
		waiter := b.once(b.tab("b"), jobs.Options{}, b.mustNotRun)
		late.stop()
		synctest.Sleep(2 * time.Second)
		for _, c := range []*operation{late, waiter} {
			result, err := c.ended()
			require.NoError(b, err)
			assert.Equal(b, "late", string(result.Value))
		}
	})
}

func TestAJobThatAsksForItsOwnLockIsRefused(t *testing.T) {
	onEachBackend(t, func(b *browser) {
		tab := b.tab("a")
		_, err := b.once(tab, jobs.Options{}, func(ctx context.Context, _ jobs.Attempt) ([]byte, error) {
			_, err := tab.Once(ctx, key, jobs.OnceOptions{}, b.mustNotRun)
			return nil, err
		}).ended()
		assert.ErrorIs(b, err, locks.ErrDeadlock)
	})
}

// The two tabs' locks do not exclude each other, as if one had not yet heard of its loss.
func TestAHolderThatDoesNotKnowItIsSupersededCannotWrite(t *testing.T) {
	for _, forget := range []bool{false, true} {
		onMemory(t, func(b *browser) {
			old := b.once(b.tab("a"), jobs.Options{}, b.ignoresCancel(time.Second, "old"))
			b.manager = lockstest.NewMemory().Tab
			if forget { // so that both attempts have the number 1
				require.NoError(b, b.tab("b").Forget(b.Context(), key))
			}
			values := b.watch(b.tab("c"))
			b.once(b.tab("b"), jobs.Options{}, givesAfter(2*time.Second, "new"))
			synctest.Sleep(2 * time.Second)
			_, err := old.ended()
			assert.ErrorIs(b, err, jobs.ErrSuperseded)
			assert.ErrorIs(b, err, jobs.ErrUnsaved)
			assert.Equal(b, []string{"new"}, values.take())
		})
	}
}

func TestForgetLetsAJobRunAgainUnderTheSameIdempotencyKey(t *testing.T) {
	onMemory(t, func(b *browser) {
		tab, keys := b.tab("a"), &recorder{}
		for range 2 {
			b.once(tab, jobs.Options{}, func(_ context.Context, a jobs.Attempt) ([]byte, error) {
				keys.note(a.IdempotencyKey)
				return nil, nil
			})
			require.NoError(b, tab.Forget(b.Context(), key))
		}
		assert.Equal(b, []string{key, key}, keys.take())
		assert.Empty(b, b.stored())
	})
}

func TestMarkersStayForTheirRetentionAndAreThenSwept(t *testing.T) {
	onMemory(t, func(b *browser) {
		tab := b.tab("a")
		ran := func(key string, retention time.Duration) bool {
			result, err := tab.Once(b.Context(), key, jobs.OnceOptions{Retention: retention}, gives("v"))
			require.NoError(b, err)
			return result.Ran
		}
		require.True(b, ran("kept", 0) && ran("again", 2*time.Hour) && ran("abandoned", 2*time.Hour))
		synctest.Sleep(2*time.Hour - time.Millisecond)
		assert.False(b, ran("again", 2*time.Hour))
		synctest.Sleep(time.Millisecond)
		assert.True(b, ran("again", 2*time.Hour))
		assert.False(b, ran("kept", 0))
		waitForRoundTrips()
		left, err := b.store.Keys(b.Context(), "", "", 100)
		require.NoError(b, err)
		assert.Equal(b, []string{"record/again", "record/kept", "value/again", "value/kept"}, left)
	})
}

func TestTheDayIsFixedOnceInAStatedZone(t *testing.T) {
	onEachBackend(t, func(b *browser) {
		office := time.FixedZone("office", -5*3600)
		synctest.Sleep(time.Until(time.Date(2000, 1, 1, 23, 59, 59, 0, office)))
		b.start(func(ctx context.Context) (jobs.Result, error) {
			return b.tab("x").Once(ctx, "report/2000-01-01", jobs.OnceOptions{RunTimeout: 2 * time.Second}, givesAfter(time.Hour, ""))
		})
		reports := &recorder{}
		for _, local := range []int{-11, 13} {
			day := jobs.Day(time.Now().In(time.FixedZone("tab", local*3600)), office)
			b.start(func(ctx context.Context) (jobs.Result, error) {
				return b.tab("a").Once(ctx, jobs.Key("report", day), jobs.OnceOptions{}, func(_ context.Context, a jobs.Attempt) ([]byte, error) {
					reports.note(a.IdempotencyKey + " for " + day + " on " + jobs.Day(time.Now(), office))
					return nil, nil
				})
			})
		}
		synctest.Sleep(3 * time.Second)
		assert.Equal(b, []string{"report/2000-01-01 for 2000-01-01 on 2000-01-02"}, reports.take())
	})
}

func TestEachUserGetsTheirOwnReport(t *testing.T) {
	onMemory(t, func(b *browser) {
		elsewhere := jobs.New(lockstest.NewMemory().Tab(), jobs.Config{Store: &jobs.MemoryStore{}})
		here, server := b.tab("a"), map[string]string{}
		report := func(tab *jobs.Runner, user string) string {
			result, err := tab.Once(b.Context(), jobs.Key("report", user, "2000-01-01"), jobs.OnceOptions{}, func(_ context.Context, a jobs.Attempt) ([]byte, error) {
				if server[a.IdempotencyKey] == "" {
					server[a.IdempotencyKey] = "of " + user
				}
				return []byte(server[a.IdempotencyKey]), nil
			})
			require.NoError(b, err)
			return string(result.Value)
		}
		assert.Equal(b, "of 李", report(here, "李"))
		assert.Equal(b, "of 王", report(elsewhere, "王"))
		assert.Equal(b, "of 王", report(here, "王"))
		assert.Equal(b, "of 李", report(here, "李"))
		assert.Len(b, server, 2)
	})
}
