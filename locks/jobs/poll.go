package jobs

import (
	"context"
	"errors"
	"time"

	"github.com/tabonce/tabonce/locks"
)

// PollOptions adjust Poll. RunTimeout applies to each poll.
type PollOptions struct {
	Options
	// Every is the time from the end of one poll to the start of the next.
	Every time.Duration
	// TakeoverAfter, if set, has a follower steal the lead once no poll has finished for
	// that long. It must be longer than Every. A failed poll counts as finished. Allow for
	// Every plus the slowest poll, and for a minute more if all tabs may be hidden.
	TakeoverAfter time.Duration
	// Retention is as in OnceOptions. It must be longer than Every.
	Retention time.Duration
	// Valid, if set, is asked about a stored value. One that it refuses is not
	// passed on as Previous.
	Valid func([]byte) bool
}

// Poll has one tab at a time run job on a schedule, and stores each value for
// Watch. The schedule is stored too, so a new leader neither repeats a poll nor
// drops one that is due. A hidden leader hands over to a visible tab.
//
// A failed poll is an event, and the next follows on schedule. A failure of the
// store or the lock is an event too, if it can pass. Poll returns when ctx ends,
// for a permanent refusal, with ErrSuperseded after Clear, or with
// ErrNewerFormat or ErrStorageDenied.
//
// A new leader waits out the rest of the interval, and polls at once if the old one was
// cut short. A poll that fell due while the machine slept is made within a second of
// waking.
//
// Browsers throttle the timers of hidden tabs, which is why a hidden leader hands over
// between polls. Visible followers ask for that by sharing the lock
// "tabonce.visible/NAME", which shows in Query. Workers neither hand over nor ask to.
func (r *Runner) Poll(ctx context.Context, name string, opts PollOptions, job Job) error {
	switch err := r.checkStored(name, opts.Options, job != nil); {
	case err != nil:
		return err
	case opts.Every <= 0:
		return invalid("the time between polls must be above zero")
	case opts.TakeoverAfter != 0 && opts.TakeoverAfter <= opts.Every:
		return invalid("the takeover time must be longer than the time between polls")
	case opts.Retention != 0 && opts.Retention <= opts.Every:
		return invalid("the retention must be longer than the time between polls")
	}
	p := &poller{Runner: r, ref: r.ref(ctx, name), opts: opts, job: job}
	p.ref.removals.ignoresForget = true
	p.ref.removals.awaitOwnRemovals(ctx)
	// A follower never reads the store. This read tells it at once if the store is unusable.
	if _, err := p.ref.peek(ctx); isTransient(err) {
		r.emitFailed(name, err)
	} else if err != nil {
		return err
	}
	ctx, stop := r.cancelOnRemoval(ctx, p.ref.removals)
	defer stop()
	e := election{Runner: r, name: name, opts: opts.Options, lead: p.lead}
	e.monitors = append(p.ref.takeover(opts.TakeoverAfter), monitor{0, p.announceVisible})
	return e.run(ctx)
}

type poller struct {
	*Runner
	ref  recordRef
	opts PollOptions
	job  Job
}

// A pollTerm is one term as the leader.
type pollTerm struct {
	*poller
	request          *request
	visible, waiting <-chan Event

	seen    *storedState // nil if it must be read
	claimed bool         // whether this term has claimed an attempt yet
	awaited bool         // whether Once or Refresh waits for this poll
	pause   backoff
}

func (p *poller) lead(ctx context.Context, q *request, _ locks.Lock) error {
	visible, stopVisible := p.broadcaster.listen(topic{hintVisible, p.ref.key})
	defer stopVisible()
	waiting, stopWaiting := p.broadcaster.listen(topic{hintWaiting, p.ref.key})
	defer stopWaiting()
	term := &pollTerm{poller: p, request: q, visible: visible, waiting: waiting}
	for {
		err := term.next(ctx)
		switch {
		case ctx.Err() != nil:
			return context.Cause(ctx)
		case err == nil:
			continue
		case errors.Is(err, errOutdated):
		case errors.Is(err, ErrUnsaved) && !errors.Is(err, ErrNewerFormat):
			// The job ran, but the time of the poll was not stored, so wait here for the next.
			if err := term.wait(ctx, p.opts.Every, waiting); err != nil {
				return err
			}
		case isTransient(err):
			term.answerWaiters(err)
			if err := term.wait(ctx, term.pause.next(min(p.opts.Every, longestRetry)), nil); err != nil {
				return err
			}
		default:
			return err
		}
		term.seen = nil
	}
}

// next waits until a poll is due, and makes it. It returns the store's errors, but
// not the job's, which are only events.
func (p *pollTerm) next(ctx context.Context) error {
	if p.seen == nil {
		seen, err := p.ref.read(ctx)
		if err != nil {
			p.failed(ctx, 0, err)
			return err
		}
		if seen.value != nil && p.opts.Valid != nil && !p.opts.Valid(seen.value) {
			seen.value = nil
		}
		p.seen = &seen
	}
	if err := p.wait(ctx, remaining(p.seen.polled, p.opts.Every), p.waiting); err != nil {
		return err
	}
	seen, newHolder := p.seen.record, !p.claimed
	claimed, err := detachOnCancel(ctx, func() (record, error) { return p.ref.claim(ctx, seen, newHolder, p.opts.Retention) })
	if err != nil {
		p.failed(ctx, 0, err)
		return err
	}
	p.claimed, p.pause = true, backoff{}
	return p.poll(ctx, claimed)
}

func (p *pollTerm) poll(ctx context.Context, claimed record) (err error) {
	value, jobErr := p.request.runJob(ctx, Attempt{Number: claimed.attempt, Previous: p.seen.value}, p.job)
	defer p.sweepSoon(p.opts.Retention)
	p.request.jobErr = nil // the job's error is only an event; Poll does not return it
	if jobErr != nil {
		p.failed(ctx, claimed.attempt, jobErr)
		if ctx.Err() != nil {
			return context.Cause(ctx) // the poll was interrupted, so the next leader repeats it
		}
	}
	writeCtx, stop := p.page.finalWriteContext(ctx)
	defer stop(nil)
	p.seen.record, err = detachOnCancel(writeCtx, func() (record, error) {
		rec, err := p.ref.commit(ctx, claimed, outcome{value, p.opts.Retention, true})
		if err == nil && value != nil {
			p.emit(Event{Type: Completed, Key: p.ref.key, Attempt: claimed.attempt})
		}
		return rec, err
	})
	switch {
	case ctx.Err() != nil:
	case value == nil:
		p.answerWaiters(jobErr)
	case err != nil:
		p.failed(ctx, claimed.attempt, err)
		if !errors.Is(err, ErrSuperseded) { // after Forget, a waiter asks for another poll
			p.answerWaiters(err)
		}
	default:
		p.seen.value = value
		p.answerWaiters(nil)
	}
	return err
}

// failed emits err, unless it only means that the record has changed or the term has
// ended.
func (p *pollTerm) failed(ctx context.Context, attempt uint64, err error) {
	if ctx.Err() == nil && !errors.Is(err, errOutdated) {
		p.request.report(ctx, attempt, err)
	}
}

// answerWaiters tells Once and Refresh how a poll ended, if any asked before or during it.
func (p *pollTerm) answerWaiters(err error) {
	if len(p.waiting) > 0 {
		<-p.waiting
	} else if !p.awaited {
		return
	}
	p.awaited = false
	answer := Event{Type: hintPolled, Key: p.ref.key}
	if err != nil {
		answer.Error = err.Error()
	}
	p.emit(answer)
}

// Timers stop while the machine sleeps, so wait also checks the wall clock this often.
const wallClockCheck = time.Second

// wait returns after d, or when wake receives. It returns errHandover if this page is
// hidden and a visible one waits to lead.
func (p *pollTerm) wait(ctx context.Context, d time.Duration, wake <-chan Event) error {
	start, due := now(), time.After(d)
	check := time.NewTicker(wallClockCheck)
	defer check.Stop()
	state, pageChanged := p.page.current()
	for changed := true; ; {
		if changed && state == PageHidden && p.visibleTabWaits(ctx) {
			return errHandover
		}
		select {
		case <-due:
			return nil
		case <-wake:
			p.awaited = true
			return nil
		case <-check.C:
			if age(start) >= d {
				return nil
			}
			changed = false
		case <-p.visible:
			changed = true
		case <-pageChanged:
			state, pageChanged = p.page.current()
			changed = true
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}
