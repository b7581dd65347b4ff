//go:build js

package main

import (
	"context"
	"errors"
	"net/url"
	"strings"
	"time"

	"github.com/tabonce/tabonce/internal/jsx"
)

const (
	statusConflict = 409
	retryDelay     = time.Second
)

var errInFlight = errors.New("another browser is making this report")

// api calls the demo's server. It uses fetch, for net/http would triple the download.
type api struct{ room, tab string }

func (a api) call(ctx context.Context, tally string) ([]byte, error) {
	return a.post(ctx, tally, "", "")
}

func (a api) createReport(ctx context.Context, tally, day, idempotencyKey string) ([]byte, error) {
	for {
		report, err := a.post(ctx, tally, `{"day":"`+day+`"}`, idempotencyKey)
		if !errors.Is(err, errInFlight) {
			return report, err
		}
		time.Sleep(retryDelay)
	}
}

func (a api) post(ctx context.Context, tally, body, idempotencyKey string) ([]byte, error) {
	headers := map[string]any{"Demo-Room": url.QueryEscape(a.room), "Demo-Tab": a.tab}
	if idempotencyKey != "" {
		headers["Idempotency-Key"] = idempotencyKey
	}
	controller := jsx.Must(jsx.Global("AbortController").New())
	defer context.AfterFunc(ctx, func() { _, _ = controller.Call("abort") })()
	options := map[string]any{"method": "POST", "body": body, "headers": headers, "signal": jsx.Get(controller, "signal")}

	response, err := jsx.Await(ctx, jsx.Must(jsx.Global().Call("fetch", "/demo/api/"+tally, options)))
	if err != nil {
		return nil, err
	}
	text, err := jsx.Await(ctx, jsx.Must(response.Call("text")))
	switch {
	case err != nil:
		return nil, err
	case jsx.Must(jsx.Get(response, "status").Int()) == statusConflict:
		return nil, errInFlight
	case !jsx.Truthy(jsx.Get(response, "ok")):
		return nil, errors.New(strings.TrimSpace(jsx.GoString(text)))
	}
	return []byte(jsx.GoString(text)), nil
}
