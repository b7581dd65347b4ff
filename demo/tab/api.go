//go:build js

package main

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"net/url"
	"strings"

	"github.com/tabonce/tabonce/internal/browser/jsx"
)

const statusConflict = 409

var (
	errInFlight    = errors.New("another browser is making this report")
	errUnreachable = errors.New("the server cannot be reached")
)

// An answer is the body of the API's response.
type answer struct {
	Text string `json:"text"`
	By   string `json:"by"`   // the tab that asked
	Hang bool   `json:"hang"` // the visitor wants this job to hang
}

// parseAnswer gives the zero answer for nil, which stands for no value.
func parseAnswer(body []byte) (a answer) {
	_ = json.Unmarshal(body, &a)
	return a
}

// api calls the demo's server. It uses fetch, for net/http would triple the download.
type api struct{ room, tab string }

func (a api) run(ctx context.Context, tally string) ([]byte, error) {
	return a.post(ctx, tally, "", "")
}

func (a api) createReport(ctx context.Context, tally, day, idempotencyKey string) ([]byte, error) {
	return a.post(ctx, tally, `{"day":"`+day+`"}`, idempotencyKey)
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
		return nil, cmp.Or(context.Cause(ctx), errUnreachable)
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
