//go:build js

// Command page makes one report, however many tabs run it.
package main

import (
	"context"
	"errors"
	"syscall/js"

	"github.com/tabonce/tabonce/locks/browser"
	"github.com/tabonce/tabonce/locks/browser/jobstate"
	"github.com/tabonce/tabonce/locks/jobs"
)

func main() {
	text, err := report(context.Background())
	if err != nil {
		text = err.Error()
	}
	js.Global().Get("document").Call("querySelector", "output").Set("textContent", text)
}

func report(ctx context.Context) (string, error) {
	// #region once
	manager, err := browser.Open(browser.Options{})
	if err != nil {
		return "", err
	}
	runner := jobstate.NewRunner(manager, jobstate.Options{})
	result, err := runner.Once(ctx, "first-report", jobs.OnceOptions{}, func(ctx context.Context, a jobs.Attempt) ([]byte, error) {
		return post(ctx, "/api/report", a.IdempotencyKey)
	})
	// #endregion
	return string(result.Value), err
}

// post does without net/http, which would more than double the download.
func post(ctx context.Context, url, idempotencyKey string) ([]byte, error) {
	ended := make(chan struct{})
	onEnd := js.FuncOf(func(js.Value, []js.Value) any {
		close(ended)
		return nil
	})
	defer onEnd.Release()
	request := js.Global().Get("XMLHttpRequest").New()
	request.Set("onloadend", onEnd)
	request.Call("open", "POST", url)
	request.Call("setRequestHeader", "Idempotency-Key", idempotencyKey)
	request.Call("send")
	stop := context.AfterFunc(ctx, func() { request.Call("abort") })
	defer stop()

	<-ended
	if request.Get("status").Int()/100 != 2 {
		return nil, errors.New("the server made no report")
	}
	return []byte(request.Get("responseText").String()), nil
}
