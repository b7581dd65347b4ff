//go:build js

package main

// What the demo does with plain locks, without the job helpers.

import (
	"context"
	"time"

	"github.com/tabonce/tabonce/locks"
)

const theftTime = 2 * time.Second

// hold runs work under a lock, and notes each step.
func (t *tab) hold(ctx context.Context, job, name string, opts locks.Options, work func(context.Context) error) {
	t.page.note(job, "waiting", "")
	err := t.locks.Request(ctx, name, opts, func(ctx context.Context, lock locks.Lock) error {
		t.page.note(job, "started", lock.Mode.String())
		t.noteEnd(job, work(ctx)) // inside the lock, so that it precedes the next holder's start
		return nil
	})
	if err != nil {
		t.page.note(job, "lost", err.Error())
	}
}

func (t *tab) useDocument(ctx context.Context, mode locks.Mode, verb string) {
	t.page.trigger("document/" + verb)
	t.hold(ctx, verb, t.names.document(), locks.Options{Mode: mode}, func(ctx context.Context) error {
		_, err := t.api.call(ctx, "document/"+verb)
		return err
	})
}

func (t *tab) steal(ctx context.Context) {
	t.hold(ctx, "thief", t.names.orders(), locks.Options{Steal: true}, func(ctx context.Context) error {
		select {
		case <-time.After(theftTime):
		case <-ctx.Done():
		}
		return nil
	})
}

func (t *tab) query(ctx context.Context) {
	snapshot, err := t.locks.Query(ctx)
	if err != nil {
		t.page.note("query", "failed", err.Error())
		return
	}
	t.page.tell("snapshot", snapshot)
}

// clientID finds what snapshots call this tab, which native locks do not tell.
func (t *tab) clientID(ctx context.Context, tab string) (id string, err error) {
	name := t.names.probe(tab)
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
