//go:build js

package idb

import (
	"context"
	"errors"

	"github.com/hack-pad/safejs"

	"github.com/tabonce/tabonce/internal/browser/page"
)

var errFrozen = errors.New("the page was frozen")

// A frozen page cannot go on from an update's reads to its writes, and would keep
// the store from every other tab. So a freeze aborts the updates that are
// reading, and none begins until the page thaws.
var updates = newFreezer()

// A freezer tracks the updates that are reading. It has no mutex, because the page's events
// are handled only while all goroutines wait.
type freezer struct {
	thawed   chan struct{}         // nil unless the page is frozen
	updating map[*transaction]bool // true once a freeze has aborted it
}

func newFreezer() *freezer {
	f := &freezer{updating: map[*transaction]bool{}}
	page.WatchFreezing(f.freeze, f.thaw)
	return f
}

func (f *freezer) freeze() {
	f.thawed = make(chan struct{})
	for t := range f.updating {
		f.updating[t] = true
		_ = t.txn.Abort() // fails only if the transaction is over
	}
}

func (f *freezer) thaw() {
	close(f.thawed)
	f.thawed = nil
}

// beginUpdate makes an update's reads. After errFrozen, call it again.
func (f *freezer) beginUpdate(ctx context.Context, conn *connection, queries []query) (*transaction, []safejs.Value, error) {
	if f.thawed != nil {
		select {
		case <-f.thawed:
		case <-ctx.Done():
		}
		return nil, nil, errFrozen
	}
	t, err := conn.begin(writing)
	if err != nil {
		return nil, nil, err
	}
	f.updating[t] = false
	values, err := t.read(ctx, queries)
	if f.updating[t] {
		err = errFrozen
	} else if ctx.Err() != nil { // the reads continue, so a freeze must still be able to abort them
		go func() {
			_ = t.txn.Await(context.Background())
			delete(f.updating, t)
		}()
		return nil, nil, context.Cause(ctx)
	}
	delete(f.updating, t)
	return t, values, err
}
