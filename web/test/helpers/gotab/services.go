//go:build js

package main

import (
	"context"
	"errors"
	"strconv"
	"strings"

	"github.com/tabonce/tabonce/locks/jobs"
	"github.com/tabonce/tabonce/locks/jobs/typed"
)

type note struct {
	Text string `json:"text"`
}

func exportServices(ctx context.Context, runner *jobs.Runner) {
	export("goKey", func(parts string) (any, error) { return jobs.Key("job", strings.Split(parts, ",")...), nil })
	export("goServe", func(name string) (any, error) {
		return nil, runner.Serve(ctx, name, jobs.Options{}, func(_ context.Context, term *jobs.Term) error {
			term.Handle(jobs.Methods{
				"add": typed.Method2(func(_ context.Context, a, b int) (int, error) {
					return a + b, typed.Publish(term, note{strconv.Itoa(a + b)})
				}),
				"fail": func(context.Context, []byte) ([]byte, error) {
					return nil, &jobs.MethodError{Name: "RangeError", Message: "from Go"}
				},
			})
			return nil
		})
	})
	export("goCall", func(method string) (any, error) {
		return typed.Call[int](ctx, runner, "js", method, jobs.CallOptions{}, 2, 3)
	})
	export("goEnqueue", func(text string) (any, error) { return nil, typed.Enqueue(ctx, runner, "to js", note{text}) })
	// goDrain gives the texts up to the one named.
	export("goDrain", func(last string) (any, error) {
		ctx, stop := context.WithCancel(ctx)
		defer stop()
		var texts []any
		err := typed.Drain(ctx, runner, "to go", jobs.Options{}, func(_ context.Context, n note, _ jobs.Attempt) error {
			if texts = append(texts, n.Text); n.Text == last {
				stop()
			}
			return nil
		})
		if errors.Is(err, context.Canceled) {
			err = nil
		}
		return texts, err
	})
}
