//go:build js

// Command tab runs the jobs of one demo tab. The page renders what it reports.
//
// It uses only the public API, and shows results through Watch. names.go has every lock
// name, state.go what a tab reports, and unsafe.go the variants not to copy.
//
// Each setting of the report has its own marker and key. A crash is simulated by failing the
// first attempt after the server has answered. A failed report is tried again each second, and
// a new tab makes no report if today's exists. The cache's background refreshes have a count
// of their own. Stopping the poller also ends a simulated hang.
package main

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"sync/atomic"

	"github.com/tabonce/tabonce/locks"
	"github.com/tabonce/tabonce/locks/browser"
	"github.com/tabonce/tabonce/locks/browser/jobstate"
	"github.com/tabonce/tabonce/locks/jobs"
	"github.com/tabonce/tabonce/locks/remote"
)

// maxUser keeps the name of the room within what the server takes.
const maxUser = 400

// A tab is this client.
type tab struct {
	page       page
	state      *state
	api        api
	locks      *locks.Manager
	runner     *jobs.Runner
	names      names
	newestPoll atomic.Uint64 // its attempt number, in any tab
}

func main() {
	ctx, page := context.Background(), findPage()
	t, err := start(ctx, page)
	if err != nil {
		page.send("error", err.Error())
		select {} // exiting would replace that message with a vaguer one
	}
	go t.watch(ctx, "cache", t.names.rate())
	go t.watch(ctx, "orders", t.names.orders())
	go t.watchThefts(ctx)
	s := scheduler{tab: t}
	for next := <-page.commands; ; {
		next = s.runRound(ctx, next)
	}
}

func start(ctx context.Context, page page) (*tab, error) {
	if len(page.user) > maxUser {
		return nil, fmt.Errorf("the user in the address has more than %d bytes", maxUser)
	}
	id := randomID()
	// The demo's route to the arbiter is one that it can cut.
	opts := browser.Options{URL: "/demo/arbiter?tab=" + id, Fallback: page.fallback, ForceFallback: page.fallback != ""}
	manager, err := browser.Open(opts)
	if err != nil {
		return nil, err
	}
	page.send("backend", map[string]any{"kind": manager.Kind(), "hasNative": browser.HasNative()})
	browser.WatchState(manager, func(state remote.State) { page.send("connection", state) })
	t := &tab{page: page, state: newState(page), locks: manager, runner: jobstate.NewRunner(manager, jobstate.Options{})}

	client, err := t.clientID(ctx, id)
	// Tabs on the other fallback keep this one out. During a switch they soon go.
	for ; errors.Is(err, locks.ErrUnavailable); client, err = t.clientID(ctx, id) {
		page.send("refusal", err.Error())
		sleep(ctx, retryDelay)
	}
	if err != nil {
		return nil, err
	}
	user := page.user
	if user == "" {
		visitor, err := t.runner.Once(ctx, visitorKey, jobs.OnceOptions{}, func(context.Context, jobs.Attempt) ([]byte, error) {
			return []byte(randomID()), nil
		})
		if err != nil {
			return nil, err
		}
		user = string(visitor.Value)
	}
	t.names, t.api = names{user}, api{room: user + "/" + string(manager.Kind()), tab: id}
	t.runner.OnEvent(t.onEvent)
	page.send("identity", map[string]any{"room": t.api.room, "tab": id, "client": client})
	return t, nil
}

func randomID() string { return fmt.Sprintf("%016x", rand.Uint64()) }
