//go:build js

package idb

import (
	"errors"
	"time"

	"github.com/hack-pad/safejs"

	"github.com/tabonce/tabonce/internal/browser/jsx"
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
	// one starts with. If it returns none, tabs that are reopening the database get
	// their chance first, and then it is called with again set.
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
	k.closed = true
	k.disconnect()
	k.flush(ErrClosed)
}

// Exchange makes the changes, in which an empty value deletes its key, and then
// reads all records, as text.
func (k *KeepOpen) Exchange(changes map[string]string, done func(records map[string]string, err error)) {
	var keys, values safejs.Value
	k.transact(len(changes) > 0, func(store safejs.Value) (err error) {
		if err = write(store, changes); err == nil {
			keys, err = store.Call("getAllKeys")
		}
		if err == nil {
			values, err = store.Call("getAll")
		}
		return err
	}, func(err error) {
		if err != nil {
			done(nil, err)
			return
		}
		done(stringRecords(jsx.Get(keys, "result"), jsx.Get(values, "result")), nil)
	})
}

// transact makes all of a transaction's requests at once. It then needs nothing
// more of this page, so freezing or blocking the page stalls nobody. It is not
// synced to disk: these records matter only while the browser runs.
func (k *KeepOpen) transact(writes bool, request func(store safejs.Value) error, done func(error)) {
	k.WhenOpen(func(err error) {
		if err == nil {
			if err = classify(k.begin(writes, request, done)); errors.Is(err, ErrClosed) {
				k.lose()
			}
		}
		if err != nil {
			done(err)
		}
	})
}

var relaxed = jsx.Must(safejs.ValueOf(map[string]any{"durability": "relaxed"}))

func (k *KeepOpen) begin(writes bool, request func(store safejs.Value) error, done func(error)) error {
	mode := "readonly"
	if writes {
		mode = "readwrite"
	}
	txn, err := k.db.Call("transaction", StoreName, mode, relaxed)
	if err != nil {
		return err
	}
	store, err := txn.Call("objectStore", StoreName)
	if err == nil {
		err = request(store)
	}
	if err != nil {
		_, _ = txn.Call("abort")
		return err
	}
	whenFinished(txn, "complete", "abort", done)
	_, _ = txn.Call("commit")
	return nil
}

func write(store safejs.Value, changes map[string]string) (err error) {
	for key, value := range changes {
		if value == "" {
			_, err = store.Call("delete", key)
		} else {
			_, err = store.Call("put", value, key)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func stringRecords(keys, values safejs.Value) map[string]string {
	text := func(list safejs.Value, i int) string {
		value, _ := jsx.Global("String").Invoke(jsx.Must(list.Index(i))) // a value need not be ours
		return jsx.GoString(value)
	}
	records := map[string]string{}
	for i := range jsx.Must(keys.Length()) {
		records[text(keys, i)] = text(values, i)
	}
	return records
}
