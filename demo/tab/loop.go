//go:build js

package main

import (
	"context"
	"sync"
	"time"
)

// A loop is a task that runs until it is stopped.
type loop struct {
	cancel  context.CancelFunc
	running sync.Mutex // keeps a run from starting before the last one has ended
}

// set starts or stops the task, unless it is that way already.
func (l *loop) set(ctx context.Context, on bool, task func(context.Context)) {
	if !on {
		l.stop()
	} else if l.cancel == nil {
		ctx, l.cancel = context.WithCancel(ctx)
		go func() {
			l.running.Lock()
			defer l.running.Unlock()
			if ctx.Err() == nil {
				task(ctx)
			}
		}()
	}
}

func (l *loop) stop() {
	if l.cancel != nil {
		l.cancel()
		l.cancel = nil
	}
}

// sleep reports false if ctx ends first.
func sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-time.After(d):
		return true
	case <-ctx.Done():
		return false
	}
}
