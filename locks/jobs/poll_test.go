package jobs_test

import (
	"context"
	"fmt"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/tabonce/tabonce/locks/internal/test/jobstoretest"
	"github.com/tabonce/tabonce/locks/jobs"
)

var (
	everySecond = jobs.PollOptions{Every: time.Second}
	everyMinute = jobs.PollOptions{Every: time.Minute}
)

// polls notes who polled in which second of the test.
type polls struct {
	recorder
	start time.Time
}

func newPolls() *polls { return &polls{start: time.Now()} }

func (p *polls) by(tab string, job jobs.Job) jobs.Job {
	return func(ctx context.Context, a jobs.Attempt) ([]byte, error) {
		p.note(fmt.Sprint(tab, int(time.Since(p.start).Seconds())))
		return job(ctx, a)
	}
}

func TestANewLeaderNeitherRepeatsNorDropsAPoll(t *testing.T) {
	onEachBackend(t, func(b *browser) {
		log, values := newPolls(), b.watch(b.tab("w"))
		first := b.poll(b.tab("a"), everyMinute, log.by("a", appending(0)))
		second := b.poll(b.tab("b"), everyMinute, log.by("b", appending(time.Hour)))
		b.poll(b.tab("c"), everyMinute, log.by("c", appending(0)))
		synctest.Sleep(90 * time.Second)
		first.stop() // between polls
		synctest.Sleep(40 * time.Second)
		second.stop() // during one
		synctest.Sleep(70 * time.Second)
		assert.Equal(b, []string{"a0", "a60", "b120", "c130", "c190"}, log.take())
		assert.Equal(b, []string{"+", "++", "+++", "++++"}, values.take())
		_, err := second.ended()
		assert.Same(b, context.Canceled, err)
	})
}

func TestTheFirstPollIsDueAtOnceHoweverLongTheInterval(t *testing.T) {
	onEachBackend(t, func(b *browser) {
		log := newPolls()
		b.poll(b.tab("a"), jobs.PollOptions{Every: 100 * 365 * 24 * time.Hour}, log.by("a", appending(0)))
		synctest.Sleep(time.Minute)
		assert.Equal(b, []string{"a0"}, log.take())
	})
}

func TestAFailedOrHungPollIsAnEventAndNotTheEnd(t *testing.T) {
	onEachBackend(t, func(b *browser) {
		log, events := newPolls(), b.events(jobs.Failed, jobs.Completed, jobs.Lost)
		opts := jobs.PollOptions{RunTimeout: 5 * time.Second, Every: 10 * time.Second, TakeoverAfter: 20 * time.Second}
		b.poll(b.tab("a"), opts, log.by("a", func(ctx context.Context, a jobs.Attempt) ([]byte, error) {
			switch a.Number {
			case 1:
				return nil, errOwn
			case 2:
				panic("oops")
			case 3:
				return nil, sleep(ctx, time.Hour)
			}
			return nil, nil
		}))
		b.poll(b.tab("b"), opts, log.by("b", gives("")))
		synctest.Sleep(40 * time.Second)
		assert.Equal(b, []string{"a0", "a10", "a20", "a35"}, log.take())
		assert.Equal(b, []string{
			"a failed: " + errOwn.Error(), "a failed: panic: oops", "a failed: the job timed out", "a completed",
		}, events.take())
	})
}

func TestOneFollowerTakesOverFromAStuckLeaderWhoseLateAnswerIsDropped(t *testing.T) {
	onEachBackend(t, func(b *browser) {
		events, values := b.events(jobs.TookOver, jobs.Lost), b.watch(b.tab("w"))
		opts := jobs.PollOptions{RunTimeout: 5 * time.Second, Every: 20 * time.Second, TakeoverAfter: 30 * time.Second}
		b.poll(b.tab("a"), opts, b.ignoresCancel(40*time.Second, "late"))
		for range 3 { // all at once, so that their takeover timers fire together
			go b.tab("b").Poll(b.Context(), key, opts, appending(time.Second)) //nolint:errcheck // ends with the test
		}
		synctest.Sleep(29 * time.Second)
		assert.Equal(b, []string{"a tookOver"}, events.take())
		b.store.writeTime.Store(int64(10 * time.Millisecond))
		synctest.Sleep(time.Minute)
		assert.Equal(b, []string{"b tookOver", "a lost: stolen"}, events.take())
		assert.Equal(b, []string{"+", "++", "+++"}, values.take())
		assert.Equal(b, []string{"+++"}, b.watch(b.tab("later")).take())
	})
}

func TestAStuckLeaderKeepsTheLeadUnlessTakeoverIsAskedFor(t *testing.T) {
	onMemory(t, func(b *browser) {
		b.poll(b.tab("a"), everySecond, b.ignoresCancel(48*time.Hour, ""))
		follower := b.poll(b.tab("b"), everySecond, b.mustNotRun)
		synctest.Sleep(24 * time.Hour)
		assert.True(b, follower.running())
		follower.stop()
		waitForRoundTrips()
	})
}

func TestAHiddenLeaderHandsOverToAVisibleTabBetweenPolls(t *testing.T) {
	for name, want := range map[string][]string{"with a bus": {"c130", "c195"}, "without": {"a130", "c195"}} {
		t.Run(name, func(t *testing.T) {
			onEachBackend(t, func(b *browser) {
				if name == "without" {
					b.bus = nil
				}
				log, tabs := newPolls(), map[string]*jobs.Runner{}
				for _, name := range []string{"a", "b", "c"} {
					tabs[name] = b.tab(name)
					tabs[name].SetPageState(jobs.PageHidden)
					b.poll(tabs[name], everyMinute, log.by(name, appending(5*time.Second)))
				}
				synctest.Sleep(100 * time.Second)
				assert.Equal(b, []string{"a0", "a65"}, log.take(), "hidden tabs took turns")
				tabs["c"].SetPageState(jobs.PageVisible)
				synctest.Sleep(97 * time.Second)
				assert.Equal(b, want, log.take())

				values := b.watch(b.tab("w"))
				tabs["c"].SetPageState(jobs.PageHidden) // during a poll
				tabs["b"].SetPageState(jobs.PageVisible)
				synctest.Sleep(70 * time.Second)
				assert.Equal(b, []string{"b260"}, log.take())
				assert.Equal(b, []string{"+++", "++++", "+++++"}, values.take())
			})
		})
	}
}

func TestAPollerStepsDownWithoutWaitingForTheStore(t *testing.T) {
	onMemory(t, func(b *browser) {
		tab, events := b.tab("a"), b.events(jobs.Lost)
		b.store.writeTime.Store(int64(time.Minute))
		b.poll(tab, everySecond, b.mustNotRun)
		tab.SetPageState(jobs.PageSuspended)
		assert.Equal(b, []string{"a lost: suspended"}, events.take())
		synctest.Sleep(time.Minute)
	})
}

func TestPollingSurvivesAFailingStoreButNotANewerRecord(t *testing.T) {
	onMemory(t, func(b *browser) {
		log, failures := newPolls(), b.events(jobs.Failed)
		c := b.poll(b.tab("a"), everyMinute, log.by("a", gives("v")))
		b.store.failWrites.Store(true)
		synctest.Sleep(150 * time.Second)
		assert.Len(b, failures.take(), 11, "pauses double from 0.1 s to 30 s")
		b.store.failWrites.Store(false)
		synctest.Sleep(time.Minute)
		assert.Equal(b, []string{"a0", "a171"}, log.take())

		jobstoretest.Put(b.T, &b.store, "record/job", []byte{3})
		synctest.Sleep(time.Minute)
		_, err := c.ended()
		assert.ErrorIs(b, err, jobs.ErrNewerFormat)
	})
}

func TestAPollThatReturnsAsItIsStoppedIsNotRepeated(t *testing.T) {
	onMemory(t, func(b *browser) {
		log := newPolls()
		first := b.poll(b.tab("a"), everyHour, log.by("a", b.ignoresCancel(time.Second, "rotated")))
		b.poll(b.tab("b"), everyHour, log.by("b", gives("again")))
		first.stop()
		synctest.Sleep(time.Minute)
		assert.Equal(b, []string{"a0"}, log.take())
	})
}
