package typed_test

import (
	"context"
	"math"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tabonce/tabonce/locks/jobs"
	"github.com/tabonce/tabonce/locks/jobs/typed"
)

func TestAJobWhoseValueIsNotJSONIsDoneAllTheSame(t *testing.T) {
	r, runs := newRunner(), 0
	job := func(context.Context, typed.Attempt[float64]) (float64, error) { runs++; return math.Inf(1), nil }
	first, err := typed.Once(t.Context(), r, "k", jobs.OnceOptions{}, job)
	assert.ErrorIs(t, err, typed.ErrJSON)
	assert.ErrorIs(t, err, jobs.ErrUnsaved)
	assert.Equal(t, typed.Result[float64]{Ran: true, Value: math.Inf(1)}, first)
	second, err := typed.Once(t.Context(), r, "k", jobs.OnceOptions{}, job)
	require.NoError(t, err)
	assert.Zero(t, second.Value)
	assert.Equal(t, 1, runs)
}

func TestAValueOfAnotherTypeIsAMissForRefreshAndAnErrorForGet(t *testing.T) {
	r := newRunner()
	require.NoError(t, typed.Set(t.Context(), r, "k", "text"))
	_, err := typed.Get[int](t.Context(), r, "k")
	assert.ErrorIs(t, err, typed.ErrJSON)

	opts := jobs.RefreshOptions{Fresh: typed.Fresh(func(n int, _ time.Time) bool { return n >= 2 })}
	for _, want := range []int{1, 2, 2} {
		result, err := typed.Refresh(t.Context(), r, "k", opts, func(_ context.Context, a typed.Attempt[int]) (int, error) {
			if a.Previous == nil {
				return 1, nil
			}
			return *a.Previous + 1, nil
		})
		require.NoError(t, err)
		assert.Equal(t, want, result.Value)
	}
}

func TestWatchFollowsAPollUntilItIsCleared(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r, seen, ended := newRunner(), make(chan *Price), make(chan error, 2)
		go func() {
			ended <- typed.Poll(t.Context(), r, "k", jobs.PollOptions{Every: time.Hour},
				func(context.Context, typed.Attempt[Price]) (Price, error) { return Price{1}, nil })
		}()
		go func() { ended <- typed.Watch(t.Context(), r, "k", func(p *Price, _ time.Time) { seen <- p }) }()
		assert.Equal(t, &Price{1}, <-seen)
		require.NoError(t, r.Clear(t.Context(), "k"))
		assert.Nil(t, <-seen)
		assert.ErrorIs(t, <-ended, jobs.ErrSuperseded)
	})
}

func TestAMethodTakesMissingArgumentsAndRefusesWrongOnes(t *testing.T) {
	double := typed.Method(func(_ context.Context, n int) (int, error) { return 2 * n, nil })
	for args, want := range map[string]string{"": "0", "[]": "0", "[null]": "0", "[4]": "8", `[4,"x",{}]`: "8"} {
		got, err := double(t.Context(), []byte(args))
		require.NoError(t, err)
		assert.Equal(t, want, string(got), args)
	}
	_, err := double(t.Context(), []byte(`["four"]`))
	assert.ErrorContains(t, err, "TypeError: ")
}

func TestAnItemThatIsNotJSONDoesNotHoldUpTheRest(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRunner()
		require.NoError(t, r.Enqueue(t.Context(), "k", []byte("<xml>")))
		require.NoError(t, typed.Enqueue(t.Context(), r, "k", 7))
		ctx, stop := context.WithTimeout(t.Context(), time.Minute)
		defer stop()
		var items []int
		err := typed.Drain(ctx, r, "k", jobs.Options{}, func(_ context.Context, item int, _ jobs.Attempt) error {
			items = append(items, item)
			return nil
		})
		assert.ErrorIs(t, err, context.DeadlineExceeded)
		assert.Equal(t, []int{7}, items)
	})
}
