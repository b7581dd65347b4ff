package jobs

import (
	"context"
	"errors"
	"math/rand/v2"
	"time"

	"github.com/tabonce/tabonce/locks"
)

// Serve is Lead with methods and a stream. Each time that this tab comes to lead,
// start is given the Term, on which it calls Handle and Publish.
//
// The term lasts until its context ends, whether or not start has returned. If start
// returns an error, that is an event: the tab steps down, and queues again after a
// growing pause. Serve returns when ctx ends, or for a permanent refusal.
//
// Calls wait until start has called Handle. The lock is not held for methods that are
// still running when the term ends, so they should heed their context.
//
// A service needs a Bus, and stays within one browser. Its leader also holds a lock
// "tabonce.term/ID", for which other tabs queue to learn of a crash.
func (r *Runner) Serve(ctx context.Context, name string, opts Options, start func(context.Context, *Term) error) error {
	if err := r.checkService(name, opts, start != nil); err != nil {
		return err
	}
	s := r.useService(name) // tracks earlier terms, so that this tab's gets a higher number
	s.mu.Unlock()
	defer func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.endUse()
	}()

	var began time.Time
	e := election{Runner: r, name: name, opts: opts}
	e.lead = func(ctx context.Context, q *request, _ locks.Lock) error {
		defer r.refuseWaiters(name)()
		began = time.Now()
		err := q.run(ctx, 0, func(ctx context.Context) error { return s.lead(ctx, start) })
		if q.jobErr = nil; ctx.Err() != nil {
			return context.Cause(ctx)
		}
		q.report(ctx, 0, err)
		return errTermFailed
	}
	for pause := (backoff{}); ; {
		if err := e.run(ctx); !errors.Is(err, errTermFailed) {
			return err
		}
		if time.Since(began) > longestRetry {
			pause = backoff{}
		}
		sleep(ctx, pause.next(longestRetry))
	}
}

var (
	errTermFailed = errors.New("the service failed")
	errReplaced   = wrap(locks.ErrLost, errors.New("another tab leads"))
)

// lead runs one term, and returns why it ended.
func (s *service) lead(ctx context.Context, start func(context.Context, *Term) error) (err error) {
	ctx, end := context.WithCancelCause(ctx)
	t := &Term{s: s, ctx: ctx, end: end, id: termID{id: rand.Uint64() | 1}, begun: map[uint64]uint64{}}

	// This uses the back end directly, because Request waits for the release, and a page that
	// is being frozen cannot wait.
	granted := make(chan bool, 1)
	defer s.locks.Backend().Enqueue(locks.Ask{Name: t.id.lock()}, func(e locks.Event) {
		if e.Type == locks.Granted {
			granted <- true
		} else if e.Err != nil {
			end(e.Err)
		}
	}).Release()
	defer func() {
		end(err)
		t.stop()
	}()
	select {
	case <-granted:
	case <-ctx.Done():
		return context.Cause(ctx)
	}

	t.begin()
	defer context.AfterFunc(ctx, t.stop)() // start may be slow to return
	if err := start(ctx, t); err != nil {
		return err
	}
	<-ctx.Done()
	return context.Cause(ctx)
}
