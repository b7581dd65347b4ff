package jobs_test

import (
	"context"
	"fmt"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tabonce/tabonce/locks/internal/test/jobstoretest"
	"github.com/tabonce/tabonce/locks/jobs"
)

// stored lists the store's keys, but for those that belong to no job.
func (b *browser) stored() (keys []string) {
	all, err := b.store.Keys(b.Context(), "", "", 1<<30)
	require.NoError(b, err)
	for _, key := range all {
		if strings.Contains(key, "/") {
			keys = append(keys, key)
		}
	}
	return keys
}

func (b *browser) value() string {
	result, err := b.tab("reader").Get(b.Context(), key)
	require.NoError(b, err)
	return string(result.Value)
}

func (c *operation) failure() error {
	c.t.Helper()
	_, err := c.ended()
	return err
}

func TestTabsThatAllRefuseOneValueCauseOneRun(t *testing.T) {
	onEachBackend(t, func(b *browser) {
		require.NoError(b, b.tab("a").Set(b.Context(), key, []byte("old")))
		runs := &recorder{}
		opts := jobs.RefreshOptions{Fresh: func(value []byte, _ time.Time) bool { return string(value) != "old" }}
		var calls []*operation
		for range 9 {
			calls = append(calls, b.refresh(b.tab("b"), opts, func(ctx context.Context, a jobs.Attempt) ([]byte, error) {
				runs.note(string(a.Previous))
				return givesAfter(time.Second, "new")(ctx, a)
			}))
		}
		synctest.Sleep(2 * time.Second)
		for _, c := range calls {
			result, err := c.ended()
			require.NoError(b, err)
			assert.Equal(b, "new", string(result.Value))
		}
		assert.Equal(b, []string{"old"}, runs.take())
	})
}

func TestFreshIsAskedAgainInsideTheLock(t *testing.T) {
	onMemory(t, func(b *browser) {
		require.NoError(b, b.tab("a").Set(b.Context(), key, []byte("v")))
		var fresh atomic.Bool
		b.steal(time.Second)
		c := b.refresh(b.tab("a"), jobs.RefreshOptions{Fresh: func([]byte, time.Time) bool { return fresh.Load() }}, b.mustNotRun)
		fresh.Store(true)
		synctest.Sleep(time.Second)
		assert.NoError(b, c.failure())
	})
}

func TestTheIdempotencyKeyOfRefreshChangesOnlyWithTheValue(t *testing.T) {
	onMemory(t, func(b *browser) {
		try := func(err error) (sent string) {
			_, _ = b.tab("new").Refresh(b.Context(), key, jobs.RefreshOptions{}, func(_ context.Context, a jobs.Attempt) ([]byte, error) {
				sent = a.IdempotencyKey
				return []byte("same"), err
			})
			return sent
		}
		keys := map[string]bool{}
		for round := range 4 {
			if round == 2 {
				require.NoError(b, b.tab("a").Forget(b.Context(), key))
			}
			first := try(errOwn)
			require.NoError(b, b.tab("a").Expire(b.Context(), key))
			assert.Equal(b, []string{first, first}, []string{try(errOwn), try(nil)})
			keys[first] = true
		}
		assert.Len(b, keys, 4)
	})
}

func TestSetSupersedesARunningJobAndSatisfiesAQueuedOne(t *testing.T) {
	onEachBackend(t, func(b *browser) {
		values, hour := b.watch(b.tab("w")), jobs.RefreshOptions{MaxAge: time.Hour}
		running := b.refresh(b.tab("a"), hour, givesAfter(time.Second, "job"))
		queued := b.refresh(b.tab("b"), hour, b.mustNotRun)
		require.NoError(b, b.tab("c").Set(b.Context(), key, []byte("set")))
		assert.Equal(b, []string{"set"}, values.take())
		synctest.Sleep(time.Second)
		assert.ErrorIs(b, running.failure(), jobs.ErrSuperseded)
		assert.NoError(b, queued.failure())
		assert.Equal(b, "set", b.value())
	})
}

func TestExpireKeepsTheValueAndAlsoCoversARunningJob(t *testing.T) {
	onMemory(t, func(b *browser) {
		tab, hour := b.tab("a"), jobs.RefreshOptions{MaxAge: time.Hour}
		require.NoError(b, tab.Expire(b.Context(), key))
		assert.Empty(b, b.stored())
		b.refresh(tab, hour, givesAfter(time.Second, "early"))
		require.NoError(b, tab.Expire(b.Context(), key))
		synctest.Sleep(time.Second)
		assert.Equal(b, "early", b.value())
		b.refresh(tab, hour, func(_ context.Context, a jobs.Attempt) ([]byte, error) { return append(a.Previous, '+'), nil })
		b.refresh(tab, hour, b.mustNotRun)
		assert.Equal(b, "early+", b.value())
		assert.EqualValues(b, 1, jobstoretest.Get(b.T, &b.store, "record/job")[0], "older pages can read it again")
	})
}

func TestExpireHasAPollMadeAtOnceAlsoDuringOne(t *testing.T) {
	onEachBackend(t, func(b *browser) {
		b.poll(b.tab("a"), jobs.PollOptions{Every: time.Hour}, func(ctx context.Context, a jobs.Attempt) ([]byte, error) {
			return givesAfter(time.Second, strconv.FormatUint(a.Number, 10))(ctx, a)
		})
		for _, want := range []string{"2", "3"} {
			require.NoError(b, b.tab("b").Expire(b.Context(), key))
			synctest.Sleep(time.Minute)
			assert.Equal(b, want, b.value())
		}
	})
}

func TestRemovingAKeyEndsWhatHadBegun(t *testing.T) {
	for name, remove := range map[string]func(context.Context, *jobs.Runner) error{
		"clear":  func(ctx context.Context, r *jobs.Runner) error { return r.Clear(ctx, "jo") },
		"forget": func(ctx context.Context, r *jobs.Runner) error { return r.Forget(ctx, key) },
	} {
		t.Run(name, func(t *testing.T) {
			onEachBackend(t, func(b *browser) {
				tab, frozen := b.tab("a"), b.tab("frozen")
				require.NoError(b, tab.Set(b.Context(), key, []byte("old")))
				require.NoError(b, tab.Enqueue(b.Context(), key, nil))
				require.NoError(b, tab.Set(b.Context(), "j", nil))
				values := b.watch(b.tab("w"))
				running := b.refresh(b.tab("b"), jobs.RefreshOptions{}, b.ignoresCancel(time.Second, "late"))
				queued := b.refresh(b.tab("c"), jobs.RefreshOptions{}, b.mustNotRun)
				frozen.SetPageState(jobs.PageSuspended)
				unaware := b.refresh(frozen, jobs.RefreshOptions{}, b.mustNotRun)
				heldBack := jobs.WithStart(b.Context(), time.Now().Add(-time.Millisecond))

				require.NoError(b, remove(b.Context(), tab))
				assert.ErrorIs(b, queued.failure(), jobs.ErrSuperseded)
				assert.ErrorIs(b, tab.Set(heldBack, key, nil), jobs.ErrSuperseded)
				assert.ErrorIs(b, tab.Enqueue(heldBack, key, nil), jobs.ErrSuperseded)
				synctest.Sleep(time.Second)
				assert.ErrorIs(b, running.failure(), jobs.ErrSuperseded)
				assert.ErrorIs(b, unaware.failure(), jobs.ErrSuperseded)
				assert.Equal(b, []string{"old", ""}, values.take())
				assert.Equal(b, []string{"record/j", "value/j"}, b.stored())
				assert.NotContains(b, string(jobstoretest.Get(b.T, &b.store, "removals")), "jo")
				assert.NoError(b, b.once(tab, jobs.Options{}, gives("next")).failure())
			})
		})
	}
}

func TestAPollSurvivesForgetButNotClear(t *testing.T) {
	onEachBackend(t, func(b *browser) {
		tab, frozen, opts := b.tab("a"), b.tab("frozen"), jobs.PollOptions{Every: time.Second}
		polls := []*operation{b.poll(b.tab("b"), opts, gives("v")), b.poll(b.tab("c"), opts, b.mustNotRun), b.poll(frozen, opts, b.mustNotRun)}
		frozen.SetPageState(jobs.PageSuspended)
		require.NoError(b, tab.Forget(b.Context(), key))
		synctest.Sleep(2 * time.Second)
		assert.Equal(b, "v", b.value())
		require.NoError(b, tab.Clear(b.Context(), ""))
		synctest.Sleep(time.Minute)
		frozen.SetPageState(jobs.PageVisible)
		for _, poll := range polls {
			assert.ErrorIs(b, poll.failure(), jobs.ErrSuperseded)
		}
		assert.Empty(b, b.stored())
	})
}

func TestManyRemovalsTakeBoundedRoomAndLetNoCallThrough(t *testing.T) {
	onMemory(t, func(b *browser) {
		tab, frozen := b.tab("a"), b.tab("frozen")
		frozen.SetPageState(jobs.PageSuspended)
		b.steal(time.Minute)
		unaware := b.once(frozen, jobs.Options{}, b.mustNotRun)
		require.NoError(b, tab.Forget(b.Context(), key))
		waitForRoundTrips()
		later := b.once(b.tab("b"), jobs.Options{}, gives("later"))
		for i := range 2000 {
			require.NoError(b, tab.Forget(b.Context(), fmt.Sprint("other", i)))
			synctest.Sleep(time.Millisecond)
		}
		assert.Less(b, len(jobstoretest.Get(b.T, &b.store, "removals")), 8000)
		synctest.Sleep(time.Minute)
		assert.ErrorIs(b, unaware.failure(), jobs.ErrSuperseded)
		assert.NoError(b, later.failure())
	})
}

func TestRetentionCoversValuesAndFailedAttemptsButNotARunningJob(t *testing.T) {
	onMemory(t, func(b *browser) {
		brief, values := jobs.RefreshOptions{Retention: time.Minute}, b.watch(b.tab("w"))
		sweep := func() {
			_, err := b.tab("new").Refresh(b.Context(), "sweeper", brief, func(context.Context, jobs.Attempt) ([]byte, error) { return nil, errOwn })
			assert.ErrorIs(b, err, errOwn)
			waitForRoundTrips()
		}
		slow := b.refresh(b.tab("a"), brief, givesAfter(3*time.Minute, "slow"))
		synctest.Sleep(2 * time.Minute)
		sweep()
		synctest.Sleep(time.Minute)
		assert.NoError(b, slow.failure())
		synctest.Sleep(time.Minute)
		assert.Equal(b, []string{"slow", ""}, values.take())

		poll := b.poll(b.tab("a"), jobs.PollOptions{Every: time.Second, Retention: time.Minute}, gives("polled"))
		assert.Equal(b, []string{"record/job", "value/job"}, b.stored(), "the failed attempt is gone")
		poll.stop()
		synctest.Sleep(time.Minute)
		sweep()
		assert.Equal(b, []string{"record/sweeper"}, b.stored())
	})
}

func TestASweepCostsTheSameHoweverManyMarkersStay(t *testing.T) {
	onMemory(t, func(b *browser) {
		mark := func(tab *jobs.Runner, key string, retention time.Duration) {
			_, err := tab.Once(b.Context(), key, jobs.OnceOptions{Retention: retention}, gives("v"))
			require.NoError(b, err)
		}
		tab := b.tab("a")
		for i := range 10_000 {
			mark(tab, fmt.Sprint("kept", i), 0)
		}
		before := b.store.read.Load()
		mark(b.tab("new"), "last", time.Minute)
		synctest.Sleep(time.Hour)
		assert.Less(b, b.store.read.Load()-before, int64(10_000))

		for i := 0; jobstoretest.Get(b.T, &b.store, "record/last") != nil; i++ {
			require.Less(b, i, 160, "each new tab goes on where the last one stopped")
			mark(b.tab("new"), fmt.Sprint("a", i), 24*time.Hour)
			waitForRoundTrips()
		}
	})
}

// storingHelpers has each helper that a removal can supersede.
var storingHelpers = map[string]func(context.Context, *jobs.Runner) (jobs.Result, error){
	"Set": func(ctx context.Context, tab *jobs.Runner) (jobs.Result, error) {
		return jobs.Result{}, tab.Set(ctx, key, []byte("new"))
	},
	"Enqueue": func(ctx context.Context, tab *jobs.Runner) (jobs.Result, error) {
		return jobs.Result{}, tab.Enqueue(ctx, key, []byte("new"))
	},
	"Once": func(ctx context.Context, tab *jobs.Runner) (jobs.Result, error) {
		return tab.Once(ctx, key, jobs.OnceOptions{}, gives("new"))
	},
	"Refresh": func(ctx context.Context, tab *jobs.Runner) (jobs.Result, error) {
		return tab.Refresh(ctx, key, jobs.RefreshOptions{MaxAge: time.Hour}, gives("new"))
	},
}

func (b *browser) clear(tab *jobs.Runner) {
	b.start(func(ctx context.Context) (jobs.Result, error) { return jobs.Result{}, tab.Clear(ctx, key) })
}

func TestWhatATabCallsAfterItsOwnRemovalComesAfterIt(t *testing.T) {
	for name, store := range storingHelpers {
		t.Run(name, func(t *testing.T) {
			onMemory(t, func(b *browser) {
				tab := b.tab("a")
				require.NoError(b, tab.Set(b.Context(), key, []byte("old")))
				b.store.writeTime.Store(int64(time.Second))
				b.start(func(ctx context.Context) (jobs.Result, error) { return jobs.Result{}, tab.Forget(ctx, key) })
				b.clear(tab)
				later := b.start(func(ctx context.Context) (jobs.Result, error) { return store(ctx, tab) })
				synctest.Sleep(time.Minute)
				assert.NoError(b, later.failure())
				assert.NotEmpty(b, b.stored())
			})
		})
	}
}

func TestAWatchAfterTheTabsOwnClearNeverShowsTheOldValue(t *testing.T) {
	onMemory(t, func(b *browser) {
		tab := b.tab("a")
		require.NoError(b, tab.Set(b.Context(), key, []byte("old")))
		b.store.writeTime.Store(int64(time.Second))
		b.clear(tab)
		b.start(func(ctx context.Context) (jobs.Result, error) {
			return jobs.Result{}, tab.Watch(ctx, key, func(value []byte, _ time.Time) { assert.Nil(b, value) })
		})
		synctest.Sleep(time.Minute)
	})
}

func TestATabsOwnRemovalHidesNeitherAnothersNorALaterOne(t *testing.T) {
	for name, store := range storingHelpers {
		t.Run(name, func(t *testing.T) {
			onMemory(t, func(b *browser) {
				tab := b.tab("a")
				b.store.writeTime.Store(int64(time.Second))
				b.clear(tab)
				later := b.start(func(ctx context.Context) (jobs.Result, error) { return store(ctx, tab) })
				b.store.writeTime.Store(0)
				b.clear(b.tab("b"))
				synctest.Sleep(time.Minute)
				assert.ErrorIs(b, later.failure(), jobs.ErrSuperseded)

				start := time.Now()
				synctest.Sleep(time.Second)
				b.clear(tab)
				_, err := store(jobs.WithStart(b.Context(), start), tab)
				assert.ErrorIs(b, err, jobs.ErrSuperseded)
				assert.Empty(b, b.stored())
			})
		})
	}
}
