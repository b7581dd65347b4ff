package jobs_test

import (
	"context"
	"runtime"
	"strconv"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tabonce/tabonce/locks"
	"github.com/tabonce/tabonce/locks/jobs"
)

// serve has the methods "who", "say", which publishes, "fail" and "hang".
func (b *browser) serve(tab *jobs.Runner, hung *recorder) *operation {
	return b.start(func(ctx context.Context) (jobs.Result, error) {
		return jobs.Result{}, tab.Serve(ctx, key, jobs.Options{}, func(_ context.Context, term *jobs.Term) error {
			term.Handle(jobs.Methods{
				"who": func(context.Context, []byte) ([]byte, error) { return []byte(tab.Tab()), nil },
				"say": func(_ context.Context, args []byte) ([]byte, error) { return nil, term.Publish(args) },
				"fail": func(context.Context, []byte) ([]byte, error) {
					return nil, &jobs.MethodError{Name: "RangeError", Message: "too far"}
				},
				"hang": func(ctx context.Context, args []byte) ([]byte, error) {
					hung.note(tab.Tab() + string(args))
					return nil, sleep(ctx, time.Hour)
				},
			})
			return nil
		})
	})
}

func (b *browser) call(tab *jobs.Runner, method, args string, opts jobs.CallOptions) *operation {
	return b.start(func(ctx context.Context) (jobs.Result, error) {
		value, err := tab.Call(ctx, key, method, []byte(args), opts)
		return jobs.Result{Value: value}, err
	})
}

func (b *browser) subscribe(tab *jobs.Runner) *recorder {
	heard := &recorder{}
	b.start(func(ctx context.Context) (jobs.Result, error) {
		return jobs.Result{}, tab.Subscribe(ctx, key, jobs.Listener{
			OnMessage: func(message []byte) { heard.note(string(message)) },
			OnLeader: func(who *jobs.Leader) {
				if who == nil {
					heard.note("nobody")
				} else {
					heard.note(who.Tab + " " + strconv.FormatBool(who.Local))
				}
			},
		})
	})
	return heard
}

var atMostOnce jobs.CallOptions

func TestACallWaitsForALeaderAndKeepsItsError(t *testing.T) {
	onEachBackend(t, func(b *browser) {
		leader, caller := b.tab("a"), b.tab("b")
		early := b.call(caller, "who", "", atMostOnce)
		synctest.Sleep(time.Minute)
		assert.True(b, early.running())
		b.serve(leader, nil)
		result, err := early.ended()
		require.NoError(b, err)
		assert.Equal(b, "a", string(result.Value))
		for _, tab := range []*jobs.Runner{leader, caller} {
			assert.Equal(b, &jobs.MethodError{Name: "RangeError", Message: "too far"}, b.call(tab, "fail", "", atMostOnce).failure())
			assert.ErrorContains(b, b.call(tab, "missing", "", atMostOnce).failure(), `no method "missing"`)
		}
		synctest.Sleep(time.Minute) // the caller has stopped keeping track
		assert.NoError(b, b.call(caller, "who", "", atMostOnce).failure())
	})
}

func TestACallWhoseLeaderGoesRunsAgainOnlyWithRetry(t *testing.T) {
	for name, end := range map[string]func(*browser, *jobs.Runner, *operation){
		"stopped": func(_ *browser, _ *jobs.Runner, serving *operation) { serving.stop() },
		"frozen":  func(_ *browser, tab *jobs.Runner, _ *operation) { tab.SetPageState(jobs.PageSuspended) },
		"stolen":  func(b *browser, _ *jobs.Runner, _ *operation) { b.steal(0) },
	} {
		t.Run(name, func(t *testing.T) {
			onEachBackend(t, func(b *browser) {
				first, caller, hung := b.tab("a"), b.tab("c"), &recorder{}
				serving := b.serve(first, hung)
				b.serve(b.tab("b"), hung)
				plain, own := b.call(caller, "hang", "1", atMostOnce), b.call(first, "hang", "2", atMostOnce)
				b.call(caller, "hang", "3", jobs.CallOptions{Retry: true})
				end(b, first, serving)
				assert.ErrorIs(b, plain.failure(), jobs.ErrLeaderLost)
				assert.ErrorIs(b, own.failure(), jobs.ErrLeaderLost)
				assert.Equal(b, []string{"a1", "a2", "a3", "b3"}, hung.take())
			})
		})
	}
}

func TestABurstOfCallsBeginsInOrder(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1)) // as in a browser
	onMemory(t, func(b *browser) {
		caller, begun := b.tab("b"), &recorder{}
		b.serve(b.tab("a"), begun)
		for _, args := range []string{"1", "2", "3"} {
			caller.StartCall(key, "hang", []byte(args), atMostOnce, func([]byte, error) {})
		}
		waitForRoundTrips()
		assert.Equal(b, []string{"a1", "a2", "a3"}, begun.take())
	})
}

func TestSubscribersReceiveEachLeaderAndItsMessages(t *testing.T) {
	onEachBackend(t, func(b *browser) {
		first, second := b.tab("a"), b.tab("b")
		own := b.subscribe(first)
		serving := b.serve(first, nil)
		late := b.subscribe(second)
		b.call(second, "say", "one", atMostOnce)
		b.serve(second, nil)
		serving.stop()
		b.call(first, "say", "two", atMostOnce)
		assert.Equal(b, []string{"a true", "one", "nobody", "b false", "two"}, own.take())
		assert.Equal(b, []string{"a false", "one", "nobody", "b true", "two"}, late.take())
	})
}

func TestAServiceThatFailsQueuesAgainWithGrowingPausesAndLosesNoCall(t *testing.T) {
	onEachBackend(t, func(b *browser) {
		tab, failures := b.tab("a"), b.events(jobs.Failed)
		waiting := b.call(b.tab("b"), "who", "", atMostOnce)
		b.start(func(ctx context.Context) (jobs.Result, error) {
			return jobs.Result{}, tab.Serve(ctx, key, jobs.Options{}, func(ctx context.Context, _ *jobs.Term) error {
				_ = sleep(ctx, 20*time.Millisecond)
				return errOwn
			})
		})
		synctest.Sleep(10 * time.Second)
		assert.Len(b, failures.take(), 7)
		b.serve(b.tab("c"), nil)
		assert.NoError(b, waiting.failure())
	})
}

func TestTheLimitsOfAServiceRefuseAtOnce(t *testing.T) {
	onMemory(t, func(b *browser) {
		tab, answers := b.tab("b"), &recorder{}
		_, err := tab.Call(b.Context(), key, "who", make([]byte, jobs.MaxMessage+1), atMostOnce)
		assert.ErrorIs(b, err, locks.ErrLimit)
		for range jobs.MaxCalls {
			tab.StartCall(key, "who", nil, atMostOnce, func(value []byte, _ error) { answers.note(string(value)) })
		}
		assert.ErrorIs(b, b.call(tab, "who", "", atMostOnce).failure(), locks.ErrLimit)
		b.serve(b.tab("a"), nil)
		assert.Len(b, answers.take(), jobs.MaxCalls)
		assert.NoError(b, b.call(tab, "who", "", atMostOnce).failure())
	})
}
