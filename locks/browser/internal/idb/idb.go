//go:build js

// Package idb is a key-value table in IndexedDB that never reports a failure as
// a success: a missing key is one that the database said is missing, and a
// write that returned nil is on disk.
//
// go-indexeddb can report a failure as a success if its context ends or a result is awaited
// late. So it gets no context that can end, and each result is awaited at once.
//
// Methods block, so they must not be called from a JavaScript callback.
package idb

import (
	"context"
	"errors"
	"strings"
	"sync"
	"unicode/utf16"

	indexeddb "github.com/hack-pad/go-indexeddb/idb"
	"github.com/hack-pad/safejs"

	"github.com/tabonce/tabonce/internal/browser/jsx"
)

// StoreName is the name of each database's one object store.
const StoreName = "records"

// A DB is one database. It opens on first use, and again after it was closed.
type DB struct {
	Name    string
	Version uint

	mu   sync.Mutex
	conn *connection // open, or opening

	slots chan struct{} // has an element for each transaction under way
}

// A Write stores Value under Key, or deletes the key if Value is undefined.
type Write struct {
	Key   string
	Value safejs.Value
	// Prefix deletes every key that starts with Key.
	Prefix bool
}

// target returns the key or range of keys to write.
func (w Write) target() safejs.Value {
	if w.Prefix {
		return jsx.Must(jsx.Global("IDBKeyRange").Call("bound", jsx.String(w.Key), pastPrefix(w.Key), false, true))
	}
	return jsx.String(w.Key)
}

// pastPrefix returns the lowest key above all that start with prefix. IndexedDB
// orders strings by UTF-16 code unit, and puts arrays after them.
func pastPrefix(prefix string) safejs.Value {
	prefix = strings.TrimRight(prefix, "\uFFFF")
	if prefix == "" {
		return jsx.Must(safejs.ValueOf([]any{}))
	}
	var units []any
	for _, unit := range utf16.Encode([]rune(prefix)) {
		units = append(units, unit)
	}
	units[len(units)-1] = units[len(units)-1].(uint16) + 1
	return jsx.Must(jsx.Global("String").Call("fromCharCode", units...))
}

var (
	reading = indexeddb.TransactionOptions{Mode: indexeddb.TransactionReadOnly}
	writing = indexeddb.TransactionOptions{Mode: indexeddb.TransactionReadWrite, Durability: indexeddb.DurabilityStrict}
)

// Get returns the values of keys as of one moment, undefined for missing ones.
func (db *DB) Get(ctx context.Context, keys ...string) ([]safejs.Value, error) {
	return db.view(ctx, gets(keys))
}

// Keys lists, in order, the first limit keys that start with prefix and come after the key after.
func (db *DB) Keys(ctx context.Context, prefix, after string, limit int) ([]string, error) {
	values, err := db.view(ctx, []query{func(store *indexeddb.ObjectStore) (*indexeddb.Request, error) {
		keys, err := indexeddb.NewKeyRangeBound(safejs.Unsafe(jsx.String(max(prefix, after))), safejs.Unsafe(pastPrefix(prefix)), after != "", true)
		if err != nil {
			return nil, err
		}
		request, err := store.GetAllKeysRange(keys, uint(limit))
		if err != nil {
			return nil, err
		}
		return request.Request, nil
	}})
	if err != nil {
		return nil, err
	}
	keys := make([]string, jsx.Must(values[0].Length()))
	for i := range keys {
		keys[i] = jsx.GoString(jsx.Must(values[0].Index(i)))
	}
	return keys, nil
}

// Update reads keys, and makes the writes that change returns, all in one
// transaction. It calls change at most once, which must not wait for anything.
//
// An error from change or ctx means that nothing was written. Once the writes
// are under way ctx is ignored, so that the caller learns how they ended.
func (db *DB) Update(ctx context.Context, keys []string, change func(values []safejs.Value) ([]Write, error)) error {
	if err := db.acquireSlot(ctx); err != nil {
		return err
	}
	defer db.releaseSlot()
	var txn *transaction
	var values []safejs.Value
	err := db.withConnection(ctx, func(conn *connection) (err error) {
		txn, values, err = updates.beginUpdate(ctx, conn, gets(keys))
		return err
	})
	if err != nil {
		return err
	}
	writes, err := change(values)
	if err != nil || len(writes) == 0 {
		return err
	}
	if err = classify(txn.commit(writes)); errors.Is(err, ErrClosed) {
		db.lose(txn.conn)
	}
	return err
}

func (db *DB) view(ctx context.Context, queries []query) (values []safejs.Value, err error) {
	if err := db.acquireSlot(ctx); err != nil {
		return nil, err
	}
	defer db.releaseSlot()
	err = db.withConnection(ctx, func(conn *connection) error {
		txn, err := conn.begin(reading)
		if err == nil {
			values, err = txn.read(ctx, queries)
		}
		return err
	})
	return values, err
}

// withConnection calls read, which starts a transaction. If the connection turns out to have closed,
// or the page is frozen, it starts again, which is safe since nothing is written yet.
func (db *DB) withConnection(ctx context.Context, read func(*connection) error) error {
	for reopened := false; ; {
		conn, err := db.connect(ctx)
		if err != nil {
			return err
		}
		switch err = classify(read(conn)); {
		case ctx.Err() != nil:
			return context.Cause(ctx)
		case errors.Is(err, errFrozen):
		case errors.Is(err, ErrClosed):
			if db.lose(conn); reopened {
				return err
			}
			reopened = true
		default:
			return err
		}
	}
}

// maxTransactions bounds memory: go-indexeddb keeps up to four goroutines for each, at 16 kB in the small build.
const maxTransactions = 64

// acquireSlot waits, in the order of asking, until another transaction may begin.
func (db *DB) acquireSlot(ctx context.Context) error {
	db.mu.Lock()
	if db.slots == nil {
		db.slots = make(chan struct{}, maxTransactions)
	}
	db.mu.Unlock()
	select {
	case db.slots <- struct{}{}:
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

func (db *DB) releaseSlot() { <-db.slots }
