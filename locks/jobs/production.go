package jobs

import (
	"context"
	"errors"
	"time"

	"github.com/tabonce/tabonce/locks"
)

// A production gets a value: the stored one if that suffices, else the job's.
// Once and Refresh differ in little but what suffices.
type production struct {
	turn
	entry       entry
	job         Job
	suffices    func(*reading) bool
	reason      Reason // for skipping when it does
	valid       func([]byte) bool
	ifAvailable bool
	retention   time.Duration

	seen reading
	ran  bool
}

func (p *production) obtain(ctx context.Context) (Result, error) {
	enough, err := p.look(ctx)
	if err == nil && !enough {
		err = p.take(ctx, locks.Options{IfAvailable: p.ifAvailable}, p.produce)
	}
	stale := p.busy()
	if err != nil && !stale {
		return Result{Ran: p.ran}, err
	}
	result := p.seen.result()
	result.Ran, result.Stale = p.ran, stale
	return result, nil
}

// look reads the entry, and reports whether that makes the job needless.
func (p *production) look(ctx context.Context) (enough bool, err error) {
	if p.seen, err = p.entry.read(ctx); err != nil {
		return false, err
	}
	if p.seen.value != nil && p.valid != nil && !p.valid(p.seen.value) {
		p.seen.value = nil
	}
	if enough = p.suffices(&p.seen); enough {
		p.skip(p.key, p.reason)
	}
	return enough, nil
}

// produce runs inside the lock. The claim checks there that the reading made
// outside still holds, which spares reading the value twice.
func (p *production) produce(ctx context.Context, _ locks.Lock) error {
	claimed, err := p.entry.claim(ctx, p.seen.record, false)
	for errors.Is(err, errOutdated) {
		if enough, err := p.look(ctx); enough || err != nil {
			return err
		}
		claimed, err = p.entry.claim(ctx, p.seen.record, false)
	}
	if err != nil {
		return err
	}
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}

	p.ran = true
	value, err := p.runJob(ctx, Attempt{Number: claimed.attempt, Previous: p.seen.value}, p.job)
	if err == nil {
		p.seen.value = value
		p.seen.record, err = p.commit(ctx, p.entry, claimed, outcome{value: value, retention: p.retention})
	}
	p.saved = err == nil
	p.report(ctx, claimed.attempt, err)
	return err
}
