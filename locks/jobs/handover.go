package jobs

import (
	"context"
	"errors"

	"github.com/tabonce/tabonce/locks"
)

// Visible followers share the lock of this prefix and the job's name. So a
// hidden leader can tell that one is there without trusting hints or Query.
const visiblePrefix = "tabonce.visible/"

// errHandover ends a term, but not the campaign.
var errHandover = errors.New("a visible tab waits to lead")

// announceVisible holds the shared lock whenever this follower's page is visible.
func (p *poller) announceVisible(ctx context.Context) error {
	var pause backoff
	for p.page.until(ctx, PageVisible, true) {
		err := p.locks.Request(ctx, visiblePrefix+p.entry.key, locks.Options{Mode: locks.Shared}, func(ctx context.Context, _ locks.Lock) error {
			p.emit(Event{Type: hintVisible, Key: p.entry.key})
			p.page.until(ctx, PageVisible, false)
			return nil
		})
		if err != nil && (!mayPass(err) || !sleep(ctx, pause.next(longestRetry))) {
			break // polling goes on in the hidden tab
		}
	}
	return nil
}

func (p *poller) visibleTabWaits(ctx context.Context) bool {
	err := p.locks.Request(ctx, visiblePrefix+p.entry.key, locks.Options{IfAvailable: true}, func(context.Context, locks.Lock) error {
		return nil
	})
	return errors.Is(err, locks.ErrBusy)
}
