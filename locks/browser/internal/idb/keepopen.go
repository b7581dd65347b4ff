//go:build js

package idb

import (
	"time"

	"github.com/hack-pad/safejs"

	"github.com/tabonce/tabonce/internal/browser/jsx"
	"github.com/tabonce/tabonce/internal/browser/page"
)

// KeepOpen keeps a database open until Close, yet does not block its deletion. It
// asks to open it again before it closes, so at each moment it has either a
// connection or a place in the browser's queue of requests for that name.
//
// Its methods do not block, and its callbacks must not.
type KeepOpen struct {
	Name    string
	Version uint
	// Seed, if set, gives the database a store, and returns the records that a new
	// one starts with. If it returns nil, the creation is aborted and queued again, so that a tab
	// which remembers the records can restore them first. The next call has again set.
	Seed func(again bool) map[string]string
	// DelayDeletion is how long it holds up a deletion, unless AllowDeletion is called.
	DelayDeletion time.Duration
	// OnDelete, if set, is called just before the connection closes for a deletion.
	OnDelete func()
	// OnReopen is called when the database is open again after a deletion.
	OnReopen func()
	// OnLoss is called if the browser closes it by force, or it cannot be reopened.
	OnLoss func()

	db                       safejs.Value // undefined unless it is open
	unlisten                 []func()
	delaying                 *time.Timer
	opening, wasOpen, closed bool
	uncommitted              map[*safejs.Value]bool // transactions, in WebKit
	waiting                  []func(error)
}

// WhenOpen opens the database if need be. Callbacks come in the order of the calls.
func (k *KeepOpen) WhenOpen(then func(error)) {
	switch {
	case k.closed:
		then(ErrClosed)
	case !k.db.IsUndefined() && len(k.waiting) == 0:
		then(nil)
	default:
		if k.waiting = append(k.waiting, then); !k.opening && k.db.IsUndefined() {
			k.open(false)
		}
	}
}

func (k *KeepOpen) open(again bool) {
	k.opening = true
	deferred := false
	upgrade := func(request safejs.Value) {
		if k.Seed == nil {
			return
		}
		records := k.Seed(again)
		if deferred = records == nil; deferred {
			_, _ = jsx.Get(request, "transaction").Call("abort")
		} else if store, err := jsx.Get(request, "result").Call("createObjectStore", StoreName, map[string]any{"autoIncrement": true}); err == nil {
			_ = write(store, records) // fails only in an upgrade that was aborted, which fails the request too
		}
	}
	callFactory("open", []any{k.Name, k.Version}, upgrade, func(db safejs.Value, err error) {
		switch {
		case k.closed && err == nil:
			_, _ = db.Call("close")
		case k.closed:
		case deferred:
			k.open(true)
		default:
			k.opened(db, err)
		}
	})
}

func (k *KeepOpen) opened(db safejs.Value, err error) {
	reopened := k.wasOpen
	if k.opening = false; err == nil {
		k.db, k.wasOpen = db, true
		k.unlisten = []func(){
			jsx.Listen(db, "versionchange", func(safejs.Value) { k.onVersionChange() }),
			jsx.Listen(db, "close", func(safejs.Value) { k.lose() }),
		}
	}
	if reopened && err != nil {
		k.lose()
		return
	}
	k.flush(err)
	if reopened && !k.closed {
		k.OnReopen()
	}
}

func (k *KeepOpen) onVersionChange() {
	switch {
	case k.DelayDeletion == 0:
		k.reopen()
	case k.delaying == nil:
		k.delaying = time.AfterFunc(k.DelayDeletion, k.AllowDeletion)
	}
}

// AllowDeletion lets a deletion go ahead, if one is being held up.
func (k *KeepOpen) AllowDeletion() {
	if k.delaying != nil {
		k.reopen()
	}
}

func (k *KeepOpen) reopen() {
	if k.OnDelete != nil {
		k.OnDelete()
	}
	if !k.closed {
		k.open(false)
		k.disconnect()
	}
}

func (k *KeepOpen) flush(err error) {
	for len(k.waiting) > 0 {
		then := k.waiting[0]
		k.waiting = k.waiting[1:]
		then(err)
	}
}

func (k *KeepOpen) disconnect() {
	if k.delaying != nil {
		k.delaying.Stop()
		k.delaying = nil
	}
	if !k.db.IsUndefined() {
		_, _ = k.db.Call("close")
		for _, stop := range k.unlisten {
			stop()
		}
		k.db = safejs.Undefined()
	}
}

func (k *KeepOpen) lose() {
	if !k.closed {
		k.Close()
		k.OnLoss()
	}
}

// Close closes the database for good.
func (k *KeepOpen) Close() {
	if page.Now() == page.Left { // in the back/forward cache these transactions would never end
		for txn := range k.uncommitted {
			_, _ = txn.Call("abort")
		}
	}
	k.closed = true
	k.disconnect()
	k.flush(ErrClosed)
}
