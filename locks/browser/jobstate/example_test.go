//go:build js

package jobstate_test

import (
	"context"
	"fmt"
	"log"
	"time"

	"github.com/tabonce/tabonce/locks/browser"
	"github.com/tabonce/tabonce/locks/browser/jobstate"
	"github.com/tabonce/tabonce/locks/jobs"
)

func ExampleNewRunner() {
	manager, err := browser.Open(browser.Options{})
	if err != nil {
		log.Fatal(err)
	}
	runner := jobstate.NewRunner(manager, jobstate.Options{})

	result, err := runner.Once(context.Background(), "welcome", jobs.OnceOptions{}, func(context.Context, jobs.Attempt) ([]byte, error) {
		return []byte("hello"), nil
	})
	fmt.Println(string(result.Value), err)
	// Output: hello <nil>
}

func ExampleDay() {
	fmt.Println(jobstate.Day(time.Date(2030, 1, 31, 23, 30, 0, 0, time.UTC), "Asia/Tokyo"))
	// Output: 2030-02-01 <nil>
}
