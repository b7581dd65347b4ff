package jobs_test

import (
	"context"
	"fmt"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tabonce/tabonce/locks/jobs"
)

func TestListenersNeverHoldUpOrFailAJob(t *testing.T) {
	onEachBackend(t, func(b *browser) {
		tab, nested := b.tab("a"), &recorder{}
		b.Cleanup(tab.OnEvent(func(jobs.Event) { <-b.Context().Done() }))
		b.Cleanup(tab.OnEvent(func(e jobs.Event) {
			switch e.Type {
			case jobs.Started:
				panic("this test's listener panics on purpose")
			case jobs.Completed:
				result, err := tab.Once(b.Context(), key, jobs.OnceOptions{}, b.mustNotRun)
				assert.NoError(b, err)
				nested.note(string(result.Value))
			}
		}))
		_, err := b.once(tab, jobs.Options{}, gives("v")).ended()
		require.NoError(b, err)
		assert.Equal(b, []string{"v"}, nested.take())
		for range 5000 { // more than the blocked listener's backlog
			_, err = tab.Once(b.Context(), key, jobs.OnceOptions{}, b.mustNotRun)
		}
		require.NoError(b, err)
	})
}

func TestEachTabReceivesAnEventOnceUntilItStops(t *testing.T) {
	onMemory(t, func(b *browser) {
		here, there, heard := b.tab("same name"), b.tab("same name"), &recorder{}
		start := time.Now()
		listener := func(e jobs.Event) {
			assert.Equal(b, "same name", e.Tab)
			assert.True(b, e.At.Equal(start))
			heard.note(fmt.Sprintln(e.Key, e.Type, e.Attempt, e.Local))
		}
		stops := []func(){here.OnEvent(listener), there.OnEvent(listener)}
		b.bus.Publish([]byte{1, 2, 3})
		b.refresh(here, jobs.RefreshOptions{}, gives("v"))
		assert.ElementsMatch(b, []string{
			"job started 1 true\n", "job completed 1 true\n", "job started 1 false\n", "job completed 1 false\n",
		}, heard.take())
		for _, stop := range stops {
			stop()
		}
		b.refresh(here, jobs.RefreshOptions{}, gives("v"))
		assert.Empty(b, heard.take())
	})
}

func TestWatchMovesOnlyForwardAlsoAcrossForget(t *testing.T) {
	onMemory(t, func(b *browser) {
		tab, values := b.tab("a"), b.watch(b.tab("w"))
		var messages [][]byte
		stop := b.bus.Subscribe(func(message []byte) { messages = append(messages, message) })
		for _, value := range []string{"1", "2"} {
			b.refresh(tab, jobs.RefreshOptions{}, gives(value))
		}
		stop()
		require.NoError(b, tab.Forget(b.Context(), key))
		synctest.Sleep(time.Minute)
		b.refresh(tab, jobs.RefreshOptions{}, gives("3"))
		b.refresh(tab, jobs.RefreshOptions{}, func(context.Context, jobs.Attempt) ([]byte, error) { return nil, errOwn })
		for _, old := range messages {
			b.bus.Publish(old)
		}
		synctest.Sleep(time.Minute)
		assert.Equal(b, []string{"1", "2", "", "3"}, values.take())
	})
}

func TestASuspendedWatcherLeavesTheStoreAloneAndCatchesUp(t *testing.T) {
	onMemory(t, func(b *browser) {
		watcher := b.tab("w")
		values := b.watch(watcher)
		before := b.store.transactions.Load()
		watcher.SetPageState(jobs.PageHidden) // which may come just before a freeze
		waitForRoundTrips()
		watcher.SetPageState(jobs.PageSuspended)
		synctest.Sleep(time.Minute)
		assert.Equal(b, before, b.store.transactions.Load())
		b.refresh(b.tab("a"), jobs.RefreshOptions{}, gives("v"))
		assert.Empty(b, values.take())
		watcher.SetPageState(jobs.PageHidden)
		assert.Equal(b, []string{"v"}, values.take())
	})
}

func TestWatchNeedsNoBusAndSurvivesAFailedRead(t *testing.T) {
	onMemory(t, func(b *browser) {
		b.bus = nil
		values := b.watch(b.tab("w"))
		b.once(b.tab("a"), jobs.Options{}, gives("v"))
		b.store.failReads.Store(true)
		synctest.Sleep(time.Minute)
		b.store.failReads.Store(false)
		synctest.Sleep(time.Second)
		assert.Equal(b, []string{"v"}, values.take())
	})
}
