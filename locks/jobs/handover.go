package jobs

import (
	"context"
	"errors"

	"github.com/tabonce/tabonce/locks"
)

// Each visible follower holds a shared lock, named by this prefix and the key. A hidden
// leader tries that lock to learn whether one exists, since hints can be lost.
const visiblePrefix = "tabonce.visible/"

// errHandover ends a term, after which the tab queues again.
var errHandover = errors.New("a visible tab waits to lead")

// announceVisible holds the shared lock whenever this follower's page is visible.
func (p *poller) announceVisible(ctx context.Context) error {
	var pause backoff
	for p.page.until(ctx, PageVisible, true) {
		err := p.locks.Request(ctx, visiblePrefix+p.ref.key, locks.Options{Mode: locks.Shared}, func(ctx context.Context, _ locks.Lock) error {
			p.emit(Event{Type: hintVisible, Key: p.ref.key})
			p.page.until(ctx, PageVisible, false)
			return nil
		})
		if err != nil && (!isTransient(err) || !sleep(ctx, pause.next(longestRetry))) {
			break // polling goes on in the hidden tab
		}
	}
	return nil
}

func (p *poller) visibleTabWaits(ctx context.Context) bool {
	err := p.locks.Request(ctx, visiblePrefix+p.ref.key, locks.Options{IfAvailable: true}, func(context.Context, locks.Lock) error {
		return nil
	})
	return errors.Is(err, locks.ErrBusy)
}
