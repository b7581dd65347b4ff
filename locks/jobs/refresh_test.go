package jobs_test

import (
	"context"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tabonce/tabonce/locks/internal/test/jobstoretest"
	"github.com/tabonce/tabonce/locks/jobs"
)

var forAMinute = jobs.RefreshOptions{MaxAge: time.Minute}

func appending(d time.Duration) jobs.Job {
	return func(ctx context.Context, a jobs.Attempt) ([]byte, error) {
		return append(a.Previous, '+'), sleep(ctx, d)
	}
}

func TestThereIsOneRefreshPerExpiry(t *testing.T) {
	onEachBackend(t, func(b *browser) {
		for _, want := range []string{"+", "++", "+++"} {
			calls := []*operation{b.refresh(b.tab("a"), forAMinute, appending(time.Second))}
			calls = append(calls, b.refresh(b.tab("b"), forAMinute, b.mustNotRun))
			synctest.Sleep(59 * time.Second)
			calls = append(calls, b.refresh(b.tab("c"), forAMinute, b.mustNotRun))
			for _, c := range calls {
				result, err := c.ended()
				require.NoError(b, err)
				assert.Equal(b, want, string(result.Value))
				assert.False(b, result.Stale)
			}
			synctest.Sleep(2 * time.Second)
		}
	})
}

func TestACallerThatWillNotWaitGetsTheOldValueMarkedStale(t *testing.T) {
	onEachBackend(t, func(b *browser) {
		hurried, old := jobs.RefreshOptions{MaxAge: time.Minute, IfAvailable: true}, jobs.Result{}
		for range 2 {
			refreshing := b.refresh(b.tab("a"), hurried, appending(time.Second))
			result, err := b.refresh(b.tab("b"), hurried, b.mustNotRun).ended()
			require.NoError(b, err)
			assert.Equal(b, jobs.Result{Value: old.Value, At: old.At, Stale: true}, result)
			synctest.Sleep(2 * time.Minute)
			old, err = refreshing.ended()
			require.NoError(b, err)
		}
	})
}

func TestACorruptCacheValueIsAMiss(t *testing.T) {
	for name, damage := range map[string]jobs.Write{
		"record":  {Key: "record/job", Value: []byte{1, 0xff}},
		"cut":     {Key: "value/job", Value: []byte("goo")},
		"missing": {Key: "value/job"},
		"invalid": {Key: "value/job", Value: []byte("bad!")},
	} {
		onMemory(t, func(b *browser) {
			opts := jobs.RefreshOptions{MaxAge: time.Minute, Valid: func(v []byte) bool { return string(v) != "bad!" }}
			b.refresh(b.tab("a"), opts, gives("good"))
			jobstoretest.Put(b.T, &b.store, damage.Key, damage.Value)
			result, err := b.refresh(b.tab("a"), opts, appending(0)).ended()
			require.NoError(b, err, name)
			assert.Equal(b, "+", string(result.Value), name)
		})
	}
}

// refreshBehind stores "ahead", and returns what a tab whose clock is behind by lag then gets.
func refreshBehind(t *testing.T, lag time.Duration, opts jobs.RefreshOptions) (value string) {
	var future [][]byte
	onMemory(t, func(b *browser) {
		synctest.Sleep(lag)
		b.refresh(b.tab("a"), opts, gives("ahead"))
		future, _ = b.store.Get(b.Context(), "record/job", "value/job")
	})
	onMemory(t, func(b *browser) { // each bubble's clock starts at the same time
		jobstoretest.Put(b.T, &b.store, "record/job", future[0])
		jobstoretest.Put(b.T, &b.store, "value/job", future[1])
		result, err := b.refresh(b.tab("a"), opts, appending(0)).ended()
		require.NoError(b, err)
		value = string(result.Value)
	})
	return value
}

func TestSettingTheClockBackDoesNotKeepAValueFresh(t *testing.T) {
	assert.Equal(t, "ahead+", refreshBehind(t, 24*time.Hour, forAMinute))
}

func TestATabWhoseClockLagsALittleDoesNotRefreshAgain(t *testing.T) {
	assert.Equal(t, "ahead", refreshBehind(t, 100*time.Millisecond, forAMinute))
	assert.Equal(t, "ahead+", refreshBehind(t, 100*time.Millisecond, jobs.RefreshOptions{}), "with no MaxAge")
}

func TestAValueIsReadOnceAndWrittenOnce(t *testing.T) {
	onMemory(t, func(b *browser) {
		const size = 1 << 20
		tab, large := b.tab("a"), gives(strings.Repeat("x", size))
		b.Cleanup(b.bus.Subscribe(func(message []byte) { assert.Less(b, len(message), 100) }))
		cost := func() [3]int64 {
			return [3]int64{b.store.transactions.Swap(0), b.store.read.Swap(0) / size, b.store.written.Swap(0) / size}
		}
		b.refresh(tab, forAMinute, large)
		assert.Equal(b, [3]int64{3, 0, 1}, cost(), "first")
		synctest.Sleep(time.Minute)
		b.refresh(tab, forAMinute, large)
		assert.Equal(b, [3]int64{3, 1, 1}, cost(), "old")

		b.steal(time.Hour) // so a call that touched the lock would not return
		_, err := b.refresh(tab, forAMinute, b.mustNotRun).ended()
		require.NoError(b, err)
		assert.Equal(b, [3]int64{1, 1, 0}, cost(), "fresh")
		_, err = b.once(tab, jobs.Options{}, b.mustNotRun).ended()
		require.NoError(b, err)
		assert.Equal(b, [3]int64{1, 1, 0}, cost(), "done")
	})
}
