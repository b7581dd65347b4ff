//go:build js

package idb

import (
	"errors"
	"strings"

	"github.com/hack-pad/safejs"

	"github.com/tabonce/tabonce/internal/browser/jsx"
)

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

// transact makes all of a transaction's requests at once. Except in WebKit, it then needs nothing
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

// In WebKit, a transaction on which commit was called never ends if its page or
// worker dies first, and the database is then stuck for every tab. There it is left
// to commit by itself. No feature test detects WebKit, so this reads the user agent, in which
// Chromium has AppleWebKit/537.
var isWebKit = strings.Contains(jsx.GoString(jsx.Global("navigator", "userAgent")), "AppleWebKit/6")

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
	if !isWebKit {
		whenFinished(txn, "complete", "abort", done)
		_, _ = txn.Call("commit")
		return nil
	}
	if k.uncommitted == nil {
		k.uncommitted = map[*safejs.Value]bool{}
	}
	k.uncommitted[&txn] = true
	whenFinished(txn, "complete", "abort", func(err error) {
		delete(k.uncommitted, &txn)
		done(err)
	})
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
		value, _ := jsx.Global("String").Invoke(jsx.Must(list.Index(i))) // other code may have stored any type
		return jsx.GoString(value)
	}
	records := map[string]string{}
	for i := range jsx.Must(keys.Length()) {
		records[text(keys, i)] = text(values, i)
	}
	return records
}
