//go:build js

package idb

import (
	"errors"

	"github.com/hack-pad/safejs"

	"github.com/tabonce/tabonce/internal/jsx"
)

// A Kept database stays open until Close, yet holds up nobody who deletes it. It
// asks to open again before it lets go, so at each moment it has either a
// connection or a place in the browser's queue of requests for that name.
//
// Its methods do not block, and its callbacks must not.
type Kept struct {
	Name    string
	Version uint
	// Seed, if set, gives the database a store, and returns the records that a new
	// one starts with. If it returns none, tabs that are reopening the database get
	// their chance first, and then it is asked again.
	Seed func(again bool) map[string]string
	// OnReopen is called when the database is open again after a deletion.
	OnReopen func()
	// OnLoss is called if the browser closes it by force, or it cannot be reopened.
	OnLoss func()

	db                       safejs.Value // undefined unless it is open
	unlisten                 []func()
	opening, wasOpen, closed bool
	waiting                  []func(error)
}

// WhenOpen opens the database if need be. Callbacks come in the order of the calls.
func (k *Kept) WhenOpen(then func(error)) {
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

func (k *Kept) open(again bool) {
	k.opening = true
	deferred := false
	upgrade := func(request safejs.Value) {
		if k.Seed == nil {
			return
		}
		records := k.Seed(again)
		if deferred = records == nil; deferred {
			_, _ = jsx.Get(request, "transaction").Call("abort")
		} else if store, err := jsx.Get(request, "result").Call("createObjectStore", StoreName); err == nil {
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

func (k *Kept) opened(db safejs.Value, err error) {
	reopened := k.wasOpen
	if k.opening = false; err == nil {
		k.db, k.wasOpen = db, true
		k.unlisten = []func(){
			jsx.Listen(db, "versionchange", func(safejs.Value) {
				k.open(false)
				k.disconnect()
			}),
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

func (k *Kept) flush(err error) {
	for len(k.waiting) > 0 {
		then := k.waiting[0]
		k.waiting = k.waiting[1:]
		then(err)
	}
}

func (k *Kept) disconnect() {
	if !k.db.IsUndefined() {
		_, _ = k.db.Call("close")
		for _, stop := range k.unlisten {
			stop()
		}
		k.db = safejs.Undefined()
	}
}

func (k *Kept) lose() {
	if !k.closed {
		k.Close()
		k.OnLoss()
	}
}

// Close closes the database for good.
func (k *Kept) Close() {
	k.closed = true
	k.disconnect()
	k.flush(ErrClosed)
}

// Exchange makes the changes, in which an empty value deletes its key, and then
// reads all records, as text. The transaction needs nothing more
// of this page once it has begun, so freezing or blocking the page stalls nobody.
// It is not synced to disk: the records matter only while the browser runs.
func (k *Kept) Exchange(changes map[string]string, done func(records map[string]string, err error)) {
	k.WhenOpen(func(err error) {
		if err == nil {
			if err = classify(k.exchange(changes, done)); errors.Is(err, ErrClosed) {
				k.lose()
			}
		}
		if err != nil {
			done(nil, err)
		}
	})
}

func (k *Kept) exchange(changes map[string]string, done func(map[string]string, error)) error {
	mode := "readonly"
	if len(changes) > 0 {
		mode = "readwrite"
	}
	txn, err := k.db.Call("transaction", StoreName, mode, map[string]any{"durability": "relaxed"})
	if err != nil {
		return err
	}
	store := jsx.Must(txn.Call("objectStore", StoreName))
	if err := write(store, changes); err != nil {
		_, _ = txn.Call("abort")
		return err
	}
	keys, values := jsx.Must(store.Call("getAllKeys")), jsx.Must(store.Call("getAll"))
	whenSettled(txn, "complete", "abort", func(err error) {
		if err != nil {
			done(nil, err)
			return
		}
		done(stringRecords(jsx.Get(keys, "result"), jsx.Get(values, "result")), nil)
	})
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
