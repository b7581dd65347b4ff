//go:build js

// Gotab is a user's own Go program, which the tests run with tabonce.run. It
// puts on the page a function for each thing that they need of it.
package main

import (
	"context"
	"os"
	"strings"
	"time"

	"github.com/hack-pad/safejs"

	"github.com/tabonce/tabonce/internal/browser/jsx"
	"github.com/tabonce/tabonce/locks"
	"github.com/tabonce/tabonce/locks/browser"
	"github.com/tabonce/tabonce/locks/browser/jobstate"
	"github.com/tabonce/tabonce/locks/jobs"
)

func main() {
	ctx := context.Background()
	var opts browser.Options
	if jsx.GoString(jsx.Global("location", "hostname")) == "local.test" {
		opts.Fallback = browser.Local
	}
	m := jsx.Must(browser.Open(opts))

	export("goHold", func(name string) (any, error) {
		return nil, m.Request(ctx, name, locks.Options{}, func(context.Context, locks.Lock) error {
			jsx.Must(jsx.Global("pass").Invoke(name + " started"))
			_, err := jsx.Await(ctx, jsx.Must(jsx.Global("gate").Invoke(name+" end")))
			return err
		})
	})
	runner := jobstate.NewRunner(m, jobstate.Options{})
	export("goOnce", func(key string) (any, error) {
		result, err := runner.Once(ctx, key, jobs.OnceOptions{}, job(key))
		return string(result.Value), err
	})
	export("goRefresh", func(key string) (any, error) {
		result, err := runner.Refresh(ctx, key, jobs.RefreshOptions{MaxAge: time.Hour}, job(key))
		return string(result.Value), err
	})
	exportServices(ctx, runner)
	export("goPanic", func(string) (any, error) { panic("an unrelated bug") })
	export("goExit", func(string) (any, error) {
		os.Exit(3)
		return nil, nil
	})
	select {}
}

// job gives JSON, unless the key asks for other bytes.
func job(key string) jobs.Job {
	return func(context.Context, jobs.Attempt) ([]byte, error) {
		if strings.HasPrefix(key, "binary") {
			return []byte{0xFF}, nil
		}
		return []byte(`{"by":"Go"}`), nil
	}
}

// export defines a global function that runs fn in a goroutine, and returns a promise.
func export(name string, fn func(arg string) (any, error)) {
	f := jsx.Func(func(args []safejs.Value) any {
		result := jsx.Must(jsx.Global("Promise").Call("withResolvers"))
		go func() {
			if value, err := fn(jsx.GoString(args[0])); err != nil {
				jsx.Must(result.Call("reject", err.Error()))
			} else {
				jsx.Must(result.Call("resolve", value))
			}
		}()
		return jsx.Get(result, "promise")
	})
	if err := safejs.Global().Set(name, f); err != nil {
		panic(err)
	}
}
