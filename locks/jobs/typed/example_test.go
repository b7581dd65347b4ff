package typed_test

import (
	"context"
	"fmt"
	"time"

	"github.com/tabonce/tabonce/locks/jobs"
	"github.com/tabonce/tabonce/locks/jobs/typed"
	"github.com/tabonce/tabonce/locks/lockstest"
)

func newRunner() *jobs.Runner {
	return jobs.New(lockstest.NewMemory().Tab(), jobs.Config{Store: &jobs.MemoryStore{}, Bus: &jobs.MemoryBus{}})
}

type Price struct{ Cents int }

func ExampleRefresh() {
	ctx, runner := context.Background(), newRunner()
	price, err := typed.Refresh(ctx, runner, "price", jobs.RefreshOptions{MaxAge: time.Minute},
		func(context.Context, typed.Attempt[Price]) (Price, error) { return Price{Cents: 250}, nil })
	fmt.Println(price.Value.Cents, err)
	// Output: 250 <nil>
}

func ExampleCall() {
	ctx, stop := context.WithCancel(context.Background())
	defer stop()
	runner, stopped := newRunner(), make(chan error, 1)
	go func() {
		stopped <- runner.Serve(ctx, "maths", jobs.Options{}, func(_ context.Context, term *jobs.Term) error {
			term.Handle(jobs.Methods{
				"add": typed.Method2(func(_ context.Context, a, b int) (int, error) { return a + b, nil }),
			})
			return typed.Publish(term, "ready")
		})
	}()
	sum, err := typed.Call[int](ctx, runner, "maths", "add", jobs.CallOptions{}, 2, 3)
	fmt.Println(sum, err)
	// Output: 5 <nil>
}

func ExampleDrain() {
	ctx, stop := context.WithCancel(context.Background())
	defer stop()
	runner := newRunner()
	fmt.Println(typed.Enqueue(ctx, runner, "prices", Price{Cents: 250}))
	fmt.Println(typed.Drain(ctx, runner, "prices", jobs.Options{}, func(_ context.Context, price Price, a jobs.Attempt) error {
		fmt.Println(price.Cents, "on attempt", a.Number)
		stop()
		return nil
	}))
	// Output:
	// <nil>
	// 250 on attempt 1
	// context canceled
}
