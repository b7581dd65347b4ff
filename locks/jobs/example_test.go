package jobs_test

import (
	"context"
	"fmt"
	"log"
	"time"

	"github.com/tabonce/tabonce/locks"
	"github.com/tabonce/tabonce/locks/jobs"
	"github.com/tabonce/tabonce/locks/lockstest"
)

func newRunner() *jobs.Runner {
	return jobs.New(lockstest.NewMemory().Tab(), jobs.Config{Store: &jobs.MemoryStore{}})
}

func ExampleNew() {
	browser := lockstest.NewMemory()
	shared := jobs.Config{Store: &jobs.MemoryStore{}, Bus: &jobs.MemoryBus{}}
	tabs := []*jobs.Runner{jobs.New(browser.Tab(), shared), jobs.New(browser.Tab(), shared)}

	for _, tab := range tabs {
		result, err := tab.Once(context.Background(), "welcome", jobs.OnceOptions{}, gives("hello"))
		fmt.Println(result.Ran, string(result.Value), err)
	}
	// Output:
	// true hello <nil>
	// false hello <nil>
}

func ExampleRunner_IfFree() {
	ctx, runner := context.Background(), newRunner()
	cleanUp := func(context.Context) error { return nil }

	ran, err := runner.IfFree(ctx, "cleanup", jobs.Options{RunTimeout: time.Minute},
		func(ctx context.Context, _ locks.Lock) error { return cleanUp(ctx) })
	fmt.Println(ran, err)
	// Output: true <nil>
}

func ExampleRunner_Once() {
	ctx, runner, user := context.Background(), newRunner(), "u17"
	now := time.Date(2030, 1, 31, 23, 59, 59, 0, time.UTC)
	createReport := func(_ context.Context, day, idempotencyKey string) ([]byte, error) {
		fmt.Println("POST", day, "with", idempotencyKey)
		return []byte("report 1"), nil
	}

	// #region once
	day := jobs.Day(now, time.UTC)
	report, err := runner.Once(ctx, jobs.Key("report", user, day), jobs.OnceOptions{Retention: 7 * 24 * time.Hour},
		func(ctx context.Context, a jobs.Attempt) ([]byte, error) {
			return createReport(ctx, day, a.IdempotencyKey)
		})
	// #endregion
	fmt.Println(string(report.Value), err)
	// Output:
	// POST 2030-01-31 with report/u17/2030-01-31
	// report 1 <nil>
}

func ExampleRunner_Refresh() {
	ctx, runner := context.Background(), newRunner()
	fetchPrices := func(context.Context) ([]byte, error) { return []byte("tea 3"), nil }

	for range 2 {
		prices, err := runner.Refresh(ctx, "prices", jobs.RefreshOptions{MaxAge: 5 * time.Minute},
			func(ctx context.Context, _ jobs.Attempt) ([]byte, error) { return fetchPrices(ctx) })
		fmt.Println(prices.Ran, string(prices.Value), err)
	}
	// Output:
	// true tea 3 <nil>
	// false tea 3 <nil>
}

func ExampleRunner_Lead() {
	ctx, runner := context.Background(), newRunner()
	streamUntilDone := func(context.Context) error {
		fmt.Println("only this tab is connected")
		return nil
	}

	err := runner.Lead(ctx, "stream", jobs.Options{},
		func(ctx context.Context, _ locks.Lock) error { return streamUntilDone(ctx) })
	fmt.Println(err)
	// Output:
	// only this tab is connected
	// <nil>
}

func ExampleRunner_Poll() {
	ctx, stop := context.WithCancel(context.Background())
	runner, failures := newRunner(), make(chan error, 1)
	fetchOrders := func(context.Context) ([]byte, error) { return []byte("3 orders"), nil }
	show := func(orders []byte) {
		fmt.Println(string(orders))
		stop()
	}

	go func() {
		failures <- runner.Poll(ctx, "orders", jobs.PollOptions{Every: 10 * time.Second},
			func(ctx context.Context, _ jobs.Attempt) ([]byte, error) { return fetchOrders(ctx) })
	}()
	err := runner.Watch(ctx, "orders", func(orders []byte, _ time.Time) { show(orders) })
	fmt.Println(err, "and", <-failures)
	// Output:
	// 3 orders
	// context canceled and context canceled
}

func ExampleRunner_Watch() {
	ctx, stop := context.WithCancel(context.Background())
	runner := newRunner()
	if _, err := runner.Once(ctx, "welcome", jobs.OnceOptions{}, gives("hello")); err != nil {
		log.Fatal(err)
	}
	err := runner.Watch(ctx, "welcome", func(value []byte, _ time.Time) {
		fmt.Println(string(value))
		stop()
	})
	fmt.Println(err)
	// Output:
	// hello
	// context canceled
}

func ExampleRunner_Forget() {
	ctx, runner := context.Background(), newRunner()
	for range 2 {
		result, err := runner.Once(ctx, "tour", jobs.OnceOptions{}, gives("shown"))
		fmt.Println(result.Ran, err, runner.Forget(ctx, "tour"))
	}
	// Output:
	// true <nil> <nil>
	// true <nil> <nil>
}

func ExampleRunner_OnEvent() {
	runner, events := newRunner(), make(chan jobs.Event)
	if _, err := runner.Once(context.Background(), "tour", jobs.OnceOptions{}, gives("shown")); err != nil {
		log.Fatal(err)
	}
	stop := runner.OnEvent(func(e jobs.Event) { events <- e })
	defer stop()

	_, err := runner.Once(context.Background(), "tour", jobs.OnceOptions{}, gives("shown"))
	e := <-events
	fmt.Println(e.Key, e.Type, e.Reason, err)
	// Output: tour skipped done <nil>
}
