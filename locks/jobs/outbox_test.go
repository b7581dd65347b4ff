package jobs_test

import (
	"context"
	"fmt"
	"strconv"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tabonce/tabonce/locks"
	"github.com/tabonce/tabonce/locks/internal/test/jobstoretest"
	"github.com/tabonce/tabonce/locks/jobs"
)

func (b *browser) drain(tab *jobs.Runner, handle jobs.ItemHandler) *operation {
	return b.start(func(ctx context.Context) (jobs.Result, error) {
		return jobs.Result{}, tab.Drain(ctx, key, jobs.Options{}, handle)
	})
}

func (b *browser) enqueue(items ...string) {
	tab := b.tab("writer")
	for _, item := range items {
		require.NoError(b, tab.Enqueue(b.Context(), key, []byte(item)))
	}
}

func (d *recorder) noteItem(_ context.Context, item []byte, _ jobs.Attempt) error {
	d.note(string(item))
	return nil
}

func TestAFailedItemStaysFirstAndIsRetriedWithPausesOrOnComingOnline(t *testing.T) {
	onEachBackend(t, func(b *browser) {
		tab, tries := b.tab("a"), &recorder{}
		b.enqueue("x", "y")
		b.drain(tab, func(_ context.Context, item []byte, a jobs.Attempt) error {
			tries.note(fmt.Sprint(string(item), a.Number))
			if string(item) == "x" && a.Number < 8 {
				return errOwn
			}
			return nil
		})
		synctest.Sleep(7 * time.Second)
		assert.Len(b, tries.take(), 7)
		tab.ReportOnline()
		assert.Equal(b, []string{"x8", "y1"}, tries.take())
		assert.Empty(b, b.stored())
	})
}

func TestAnItemThatSucceededIsRemovedThoughTheStoreFailsOrTheDrainStops(t *testing.T) {
	onMemory(t, func(b *browser) {
		handled := &recorder{}
		b.enqueue("x", "y", "z")
		first := b.drain(b.tab("a"), func(ctx context.Context, item []byte, a jobs.Attempt) error {
			if b.store.failWrites.Store(string(item) == "x"); string(item) == "y" {
				<-ctx.Done()
			}
			return handled.noteItem(ctx, item, a)
		})
		b.drain(b.tab("b"), handled.noteItem)
		synctest.Sleep(time.Second)
		b.store.failWrites.Store(false)
		synctest.Sleep(time.Second)
		first.stop()
		waitForRoundTrips()
		assert.Equal(b, []string{"x", "y", "z"}, handled.take())
	})
}

func TestADrainSurvivesForgetButNotClear(t *testing.T) {
	onEachBackend(t, func(b *browser) {
		tab, handled := b.tab("a"), &recorder{}
		slow := func(ctx context.Context, item []byte, _ jobs.Attempt) error {
			handled.note(string(item))
			return sleep(ctx, time.Second)
		}
		drains := []*operation{b.drain(b.tab("b"), slow), b.drain(b.tab("c"), slow)}
		b.enqueue("running", "forgotten")
		waitForRoundTrips()
		require.NoError(b, tab.Forget(b.Context(), key))
		b.enqueue("next", "cleared")
		synctest.Sleep(time.Second)
		require.NoError(b, tab.Clear(b.Context(), "j"))
		for _, drain := range drains {
			assert.ErrorIs(b, drain.failure(), jobs.ErrSuperseded)
		}
		assert.Equal(b, []string{"running", "next"}, handled.take())
		assert.Empty(b, b.stored())
	})
}

func TestAFullOutboxRefusesAndAnItemCostsOneSmallTransaction(t *testing.T) {
	onMemory(t, func(b *browser) {
		tab, handled := b.tab("a"), &recorder{}
		assert.ErrorIs(b, tab.Enqueue(b.Context(), key, make([]byte, jobs.MaxMessage+1)), locks.ErrLimit)
		var want []string
		for i := range jobs.MaxItems {
			want = append(want, strconv.Itoa(i))
			tab.StartEnqueue(b.Context(), key, []byte(want[i]), func(err error) { assert.NoError(b, err) })
		}
		assert.ErrorIs(b, tab.Enqueue(b.Context(), key, nil), locks.ErrLimit)
		b.store.transactions.Store(0)
		b.store.read.Store(0)
		b.drain(tab, handled.noteItem)
		assert.Equal(b, want, handled.take())
		assert.Less(b, b.store.transactions.Load(), int64(jobs.MaxItems+10))
		assert.Less(b, b.store.read.Load(), int64(jobs.MaxItems*50))
	})
}

func TestAnOutboxOfVersionOneOpensAndANewerOneIsLeftAlone(t *testing.T) {
	onMemory(t, func(b *browser) {
		got := &recorder{}
		jobstoretest.Put(b.T, &b.store, "queue/job", []byte{1, 10, 11, 7, 8, 2})
		jobstoretest.Put(b.T, &b.store, "item/job\x007", []byte("x"))
		drain := b.drain(b.tab("a"), func(_ context.Context, item []byte, a jobs.Attempt) error {
			got.note(fmt.Sprint(string(item), " ", a.Number, " ", a.IdempotencyKey))
			return nil
		})
		assert.Equal(b, []string{"x 3 a-b-7"}, got.take())
		jobstoretest.Put(b.T, &b.store, "queue/job", []byte{2})
		assert.ErrorIs(b, b.tab("b").Enqueue(b.Context(), key, nil), jobs.ErrNewerFormat)
		synctest.Sleep(time.Minute)
		assert.ErrorIs(b, drain.failure(), jobs.ErrNewerFormat)
	})
}

func TestAnUndeliverableItemMovesToAnOutboxOfItsOwn(t *testing.T) {
	onMemory(t, func(b *browser) {
		tab, handled, failures := b.tab("a"), &recorder{}, b.events(jobs.Failed)
		b.enqueue("bad 1", "x", "bad 2", "y")
		b.drain(tab, func(ctx context.Context, item []byte, a jobs.Attempt) error {
			if len(item) > 1 {
				return fmt.Errorf("%w: too long", jobs.ErrUndeliverable)
			}
			return handled.noteItem(ctx, item, a)
		})
		assert.Equal(b, []string{"x", "y"}, handled.take())
		assert.Len(b, failures.take(), 2)

		rescue := b.start(func(ctx context.Context) (jobs.Result, error) {
			return jobs.Result{}, tab.Drain(ctx, key+"/undeliverable", jobs.Options{}, handled.noteItem)
		})
		b.enqueue("bad 3")
		assert.Equal(b, []string{"bad 1", "bad 2", "bad 3"}, handled.take())

		rescue.stop()
		b.enqueue("bad 4")
		waitForRoundTrips()
		require.NotEmpty(b, b.stored())
		require.NoError(b, tab.Forget(b.Context(), key))
		assert.Empty(b, b.stored())
	})
}
