//go:build js

// Command holder holds the test pages' lock until it is taken away.
package main

import (
	"context"

	"github.com/hack-pad/safejs"

	"github.com/tabonce/tabonce/internal/browser/jsx"
	"github.com/tabonce/tabonce/locks"
	"github.com/tabonce/tabonce/locks/browser"
)

func note(what string, detail any) { jsx.Must(safejs.Global().Call("note", what, detail)) }

func main() {
	manager := jsx.Must(browser.Open(browser.Options{
		URL: jsx.GoString(jsx.Global("arbiter")), Fallback: browser.Fallback(jsx.GoString(jsx.Global("fallback"))),
	}))
	err := manager.Request(context.Background(), "lock", locks.Options{}, func(ctx context.Context, lock locks.Lock) error {
		note("granted", lock.Token)
		<-ctx.Done()
		note("cancelled", context.Cause(ctx).Error())
		return nil
	})
	note("rejected", err.Error())
	select {} // on exit the loader would release the lock, and hide a leak
}
