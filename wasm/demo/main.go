//go:build js

// Command demo runs the jobs of one demo tab. The page renders what it reports.
package main

import (
	"context"
	"fmt"
	"math/rand/v2"
	"sync/atomic"

	"github.com/tabonce/tabonce/internal/demo/dials"
	"github.com/tabonce/tabonce/locks"
	"github.com/tabonce/tabonce/locks/browser"
	"github.com/tabonce/tabonce/locks/browser/jobstate"
	"github.com/tabonce/tabonce/locks/jobs"
	"github.com/tabonce/tabonce/locks/remote"
)

// A tab is this client. Commands change it one at a time, in obey.
type tab struct {
	page   page
	api    api
	locks  *locks.Manager
	runner *jobs.Runner
	names  names
	// scratch is a plain table, for the cache that is done wrong.
	scratch jobs.Store

	started             bool
	refreshing, polling loop
	hanging             atomic.Bool // the next poll is to hang, in whichever tab
}

func main() {
	ctx, page := context.Background(), findPage()
	t, err := start(ctx, page)
	if err != nil {
		page.tell("error", "The demo could not start: "+err.Error())
		select {} // exiting would replace that message with a vaguer one
	}
	for command := range page.commands {
		t.obey(ctx, command.name, command.dials)
	}
}

func start(ctx context.Context, page page) (*tab, error) {
	id := randomID()
	// The demo's route to the arbiter is one that it can cut.
	manager, err := browser.Open(browser.Options{URL: "/demo/arbiter?tab=" + id, ForceArbiter: page.forceArbiter})
	if err != nil {
		return nil, err
	}
	browser.WatchState(manager, func(state remote.State) { page.tell("connection", state) })
	t := &tab{page: page, locks: manager, runner: jobstate.NewRunner(manager, jobstate.Options{})}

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
	t.names, t.scratch = names{user}, jobstate.NewStore("demo-"+string(manager.Kind()))
	t.api = api{room: user + "/" + string(manager.Kind()), tab: id}

	client, err := t.clientID(ctx, id)
	if err != nil {
		return nil, err
	}
	t.runner.OnEvent(t.noteEvent)
	page.tell("identity", map[string]any{
		"room": t.api.room, "tab": id, "client": client, "backend": manager.Kind(), "hasNative": browser.HasNative(),
	})
	return t, nil
}

func randomID() string { return fmt.Sprintf("%016x", rand.Uint64()) }

func (t *tab) obey(ctx context.Context, command string, d dials.Dials) {
	switch command {
	case "dials":
		t.follow(ctx, d)
	case "report":
		go t.report(ctx, d)
	case "expire":
		go t.expire(ctx)
	case "cache":
		go t.refreshAsDialled(ctx, d)
	case "poll":
		t.polling.start(ctx, t.poll)
	case "stop":
		t.polling.stop()
	case "hang", "hung":
		t.hanging.Store(command == "hang")
	case "steal":
		go t.steal(ctx)
	case "read":
		go t.useDocument(ctx, locks.Shared, "read")
	case "write":
		go t.useDocument(ctx, locks.Exclusive, "write")
	case "query":
		go t.query(ctx)
	}
}

// follow starts all three jobs when the first dials arrive, and pauses two on request.
func (t *tab) follow(ctx context.Context, d dials.Dials) {
	if !t.started {
		t.started = true
		go t.watch(ctx, "cache", t.names.rate())
		go t.watch(ctx, "orders", t.names.orders())
		safe := d
		safe.Report, safe.Crash = dials.All, false
		go t.report(ctx, safe)
	}
	if d.Paused {
		t.refreshing.stop()
		t.polling.stop()
	} else if t.refreshing.start(ctx, t.keepFresh) {
		t.polling.start(ctx, t.poll)
	}
}

// A loop is a job that runs until it is stopped.
type loop struct {
	cancel context.CancelFunc
	ended  chan struct{}
}

func (l *loop) start(ctx context.Context, run func(context.Context)) (started bool) {
	if l.cancel != nil {
		return false
	}
	ctx, l.cancel = context.WithCancel(ctx)
	previous, ended := l.ended, make(chan struct{})
	l.ended = ended
	go func() {
		defer close(ended)
		if previous != nil {
			<-previous // or its last note could come after this run's first
		}
		run(ctx)
	}()
	return true
}

func (l *loop) stop() {
	if l.cancel != nil {
		l.cancel()
		l.cancel = nil
	}
}
