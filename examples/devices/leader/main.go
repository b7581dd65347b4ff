//go:build js

// Command leader is page/leader.js in Go. A page starts it with tabonce.run.
package main

import (
	"context"
	"errors"
	"fmt"

	"github.com/hack-pad/safejs"

	"github.com/tabonce/tabonce/internal/browser/jsx"
	"github.com/tabonce/tabonce/locks"
	"github.com/tabonce/tabonce/locks/browser"
	"github.com/tabonce/tabonce/locks/browser/jobstate"
	"github.com/tabonce/tabonce/locks/jobs"
)

func main() {
	show(lead(context.Background()).Error())
}

func lead(ctx context.Context) error {
	manager, err := browser.Open(browser.Options{AcrossDevices: true})
	if err != nil {
		return err
	}
	runner := jobstate.NewRunner(manager, jobstate.Options{})
	return runner.Lead(ctx, "status", jobs.Options{}, func(ctx context.Context, lock locks.Lock) error {
		if err := putStatus(ctx, lock.Token); err != nil {
			return err
		}
		show(fmt.Sprint("leading with token ", lock.Token))
		<-ctx.Done()
		show("following")
		return context.Cause(ctx)
	})
}

func putStatus(ctx context.Context, token uint64) error {
	response, err := jsx.Await(ctx, jsx.Must(safejs.Global().Call("fetch", fmt.Sprint("/status?text=led+with+token+", token),
		map[string]any{"method": "PUT", "headers": map[string]any{"Fencing-Token": token}})))
	if err == nil && !jsx.Truthy(jsx.Get(response, "ok")) {
		return errors.New("the server refused the write")
	}
	return err
}

func show(text string) {
	_ = jsx.Must(jsx.Global("document").Call("querySelector", "output")).Set("textContent", text)
}
