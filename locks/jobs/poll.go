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
	// TakeoverAfter, if set, has a follower steal the lead once no poll has
	// finished for that long. It must be longer than Every.
	TakeoverAfter time.Duration
	// Valid, if set, is asked about a stored value. One that it refuses is not
	// passed on as Previous.
	Valid func([]byte) bool
}

// Poll has one tab at a time run job on a schedule, and stores each value for
// Watch. The schedule is stored too, so a new leader neither repeats a poll nor
// drops one that is due. A hidden leader hands over to a visible tab.
//
// A failed poll is an event, and the next follows on schedule. Poll returns when
// ctx ends, if the lock is refused, if its first read fails, or with ErrNewerFormat.
func (r *Runner) Poll(ctx context.Context, name string, opts PollOptions, job Job) error {
	switch err := r.checkStored(name, opts.Options, job != nil); {
	case err != nil:
		return err
	case opts.Every <= 0:
		return invalid("the time between polls must be above zero")
	case opts.TakeoverAfter != 0 && opts.TakeoverAfter <= opts.Every:
		return invalid("the takeover time must be longer than the time between polls")
	}
	p := &poller{Runner: r, entry: entry{store: r.store, key: name}, opts: opts, job: job}
	if _, err := p.entry.peek(ctx); err != nil {
		return err
	}
	c := campaign{Runner: r, name: name, opts: opts.Options, lead: p.lead, follow: p.follow}
	return c.run(ctx)
}

type poller struct {
	*Runner
	entry entry
	opts  PollOptions
	job   Job
}

// A pollTerm is one spell as the leader.
type pollTerm struct {
	*poller
	turn     *turn
	beckoned <-chan struct{}
	seen     *reading // nil if it must be read
	polled   bool
}

func (p *poller) lead(ctx context.Context, t *turn, _ locks.Lock) error {
	hints, stop := p.news.hints(beckoned, p.entry.key)
	defer stop()
	term := &pollTerm{poller: p, turn: t, beckoned: hints}
	for {
		err := term.next(ctx)
		switch {
		case ctx.Err() != nil:
			return context.Cause(ctx)
		case errors.Is(err, errHandover), errors.Is(err, ErrNewerFormat):
			return err
		case errors.Is(err, errOutdated):
			term.seen = nil
		case err != nil: // the stored schedule has not moved on, so keep time here
			term.seen = nil
			if err := term.rest(ctx, p.opts.Every); err != nil {
				return err
			}
		}
	}
}

// next waits until a poll is due, and makes it. The job's failure is not its own.
func (p *pollTerm) next(ctx context.Context) error {
	if p.seen == nil {
		seen, err := p.entry.read(ctx)
		if err != nil {
			return p.failed(ctx, 0, err)
		}
		if seen.value != nil && p.opts.Valid != nil && !p.opts.Valid(seen.value) {
			seen.value = nil
		}
		p.seen = &seen
	}
	if err := p.rest(ctx, remaining(p.seen.polled, p.opts.Every)); err != nil {
		return err
	}
	seen, newLeader := p.seen.record, !p.polled
	claimed, err := promptly(ctx, func() (record, error) { return p.entry.claim(ctx, seen, newLeader) })
	if err != nil {
		return p.failed(ctx, 0, err)
	}
	p.polled = true

	value, jobErr := p.turn.runJob(ctx, Attempt{Number: claimed.attempt, Previous: p.seen.value}, p.job)
	p.turn.jobErr = nil // it is an event, and never Poll's error
	if jobErr != nil {
		_ = p.failed(ctx, claimed.attempt, jobErr)
		if ctx.Err() != nil {
			return context.Cause(ctx) // cut short, so still due
		}
	}
	p.seen.record, err = promptly(ctx, func() (record, error) {
		rec, err := p.turn.commit(ctx, p.entry, claimed, outcome{value: value, poll: true})
		if err == nil && value != nil {
			p.emit(Event{Type: Completed, Key: p.entry.key, Attempt: claimed.attempt})
		}
		return rec, err
	})
	if value == nil {
		return err
	}
	p.seen.value = value
	return p.failed(ctx, claimed.attempt, err)
}

// failed passes err on, and tells of it if it is a failure.
func (p *pollTerm) failed(ctx context.Context, attempt uint64, err error) error {
	if err != nil && ctx.Err() == nil && !errors.Is(err, errOutdated) {
		p.turn.report(ctx, attempt, err)
	}
	return err
}

// rest lets time pass between polls, unless the lead should be handed over.
func (p *pollTerm) rest(ctx context.Context, d time.Duration) error {
	due := time.After(d)
	for {
		state, pageChanged := p.page.current()
		if state == PageHidden && p.visibleTabWaits(ctx) {
			return errHandover
		}
		select {
		case <-due:
			return nil
		case <-p.beckoned:
		case <-pageChanged:
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}

// promptly leaves a write to finish alone if ctx ends. A page that is being
// frozen would not hear of its end until thawed, and must step down now. The
// next leader's claim comes after the write, or fences it off.
func promptly(ctx context.Context, write func() (record, error)) (record, error) {
	var rec record
	done := make(chan error, 1)
	go func() {
		var err error
		rec, err = write()
		done <- err
	}()
	select {
	case err := <-done:
		if ctx.Err() == nil {
			return rec, err
		}
	case <-ctx.Done():
	}
	return record{}, context.Cause(ctx)
}
