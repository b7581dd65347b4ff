package jobs

import (
	"context"
	"errors"
	"time"

	"github.com/tabonce/tabonce/locks"
)

// Visible followers share the lock of this prefix and the job's name. So a
// hidden leader can tell that one is there without trusting news or Query.
const visiblePrefix = "tabonce.visible/"

// follow runs while the tab waits to poll, and reports whether to steal the lead.
func (p *poller) follow(ctx context.Context) bool {
	go p.beckon(ctx)
	return p.opts.TakeoverAfter > 0 && p.awaitStall(ctx)
}

// beckon makes itself known to the leader whenever the page is visible.
func (p *poller) beckon(ctx context.Context) {
	for p.page.until(ctx, PageVisible, true) {
		err := p.locks.Request(ctx, visiblePrefix+p.entry.key, locks.Options{Mode: locks.Shared}, func(ctx context.Context, _ locks.Lock) error {
			p.emit(Event{Type: beckoned, Key: p.entry.key})
			p.page.until(ctx, PageVisible, false)
			return nil
		})
		if err != nil && !isLoss(err) {
			return // polling goes on in the hidden tab
		}
	}
}

func (p *poller) visibleTabWaits(ctx context.Context) bool {
	err := p.locks.Request(ctx, visiblePrefix+p.entry.key, locks.Options{IfAvailable: true}, func(context.Context, locks.Lock) error {
		return nil
	})
	return errors.Is(err, locks.ErrBusy)
}

// awaitStall returns true once no poll has finished for TakeoverAfter. Of all
// the followers that see so, only one does: its update restarts the others' wait.
func (p *poller) awaitStall(ctx context.Context) bool {
	patience := p.opts.TakeoverAfter
	for wait := patience; ; {
		select {
		case <-time.After(wait):
		case <-ctx.Done():
			return false
		}
		wait = patience
		_, err := p.entry.update(ctx, nil, func(rec *record) error {
			if idle := max(age(max(rec.polled, rec.led)), 0); idle < patience {
				wait -= idle
				return errOutdated
			}
			rec.led, rec.claim = now(), 0
			return nil
		})
		if err == nil {
			return true
		}
	}
}
