//go:build js

package main

// What the demo does with plain locks, without the job helpers.

import (
	"context"
	"errors"
	"time"

	"github.com/tabonce/tabonce/locks"
	"github.com/tabonce/tabonce/locks/jobs"
)

const theftTime = 2 * time.Second

// hold runs work under a lock, and shows each step.
func (t *tab) hold(ctx context.Context, job, name string, opts locks.Options, work func(context.Context) error) error {
	r := t.state.begin(job, waiting)
	defer r.end()
	var granted bool
	err := t.locks.Request(ctx, name, opts, func(ctx context.Context, lock locks.Lock) error {
		granted = true
		r.set(holding)
		defer r.end() // inside the lock, so that it precedes the next holder's start
		t.page.log(job, "started", lock.Mode.String())
		err := work(ctx)
		if ctx.Err() == nil {
			t.logEnd(job, err)
		}
		return err
	})
	switch {
	case errors.Is(err, locks.ErrStolen):
		t.page.log(job, "lost", string(jobs.Stolen))
	case !granted && ctx.Err() == nil:
		t.logEnd(job, err)
	}
	return err
}

func (t *tab) useDocument(ctx context.Context, mode locks.Mode, verb string) {
	t.page.trigger("document/" + verb)
	_ = t.hold(ctx, verb, t.names.document(), locks.Options{Mode: mode}, func(ctx context.Context) error {
		_, err := t.api.run(ctx, "document/"+verb)
		return err
	})
}

func (t *tab) steal(ctx context.Context) {
	_ = t.hold(ctx, "thief", t.names.orders(), locks.Options{Steal: true}, func(ctx context.Context) error {
		defer sleep(ctx, theftTime)
		// The arbiter cannot reach a leader that is cut off, so tell it through a stored value.
		return t.runner.Set(ctx, t.names.theft(), nil)
	})
}

func (t *tab) query(ctx context.Context) {
	snapshot, err := t.locks.Query(ctx)
	if err != nil {
		t.logEnd("query", err)
		return
	}
	t.page.send("snapshot", snapshot)
}

// clientID finds this tab's id in snapshots. Native locks show it only for a request, so it makes one.
func (t *tab) clientID(ctx context.Context, tab string) (id string, err error) {
	name := t.names.clientID(tab)
	err = t.locks.Request(ctx, name, locks.Options{}, func(ctx context.Context, _ locks.Lock) error {
		snapshot, err := t.locks.Query(ctx)
		for _, held := range snapshot.Held {
			if held.Name == name {
				id = held.ClientID
			}
		}
		return err
	})
	return id, err
}
