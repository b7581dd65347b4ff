//go:build js

// Package idb is a key-value table in IndexedDB that never reports a failure as
// a success: a missing key is one that the database said is missing, and a
// write that returned nil is on disk.
//
// It keeps go-indexeddb away from the cases in which that does otherwise. No
// context that can end is passed to it, and nothing is awaited late.
//
// Methods block, so they must not be called from a JavaScript callback.
package idb

import (
	"context"
	"errors"
	"sync"

	indexeddb "github.com/hack-pad/go-indexeddb/idb"
	"github.com/hack-pad/safejs"

	"github.com/tabonce/tabonce/internal/jsx"
)

// StoreName is the name of each database's one object store.
const StoreName = "records"

// A DB is one database. It opens on first use, and again after it was closed.
type DB struct {
	Name    string
	Version uint
	// OnClose, if set, is told when the browser closes the connection or another
	// needs it closed: site data was cleared, or the database deleted or
	// upgraded. It must not block.
	OnClose func()

	mu   sync.Mutex
	conn *connection // open, or opening
}

// A Write stores Value under Key, or deletes the key if Value is undefined.
type Write struct {
	Key   string
	Value safejs.Value
}

var (
	reading = indexeddb.TransactionOptions{Mode: indexeddb.TransactionReadOnly}
	writing = indexeddb.TransactionOptions{Mode: indexeddb.TransactionReadWrite, Durability: indexeddb.DurabilityStrict}
)

// Get returns the values of keys as of one moment, undefined for missing ones.
func (db *DB) Get(ctx context.Context, keys ...string) ([]safejs.Value, error) {
	_, values, err := db.read(ctx, reading, gets(keys))
	return values, err
}

// Keys lists all keys, in order.
func (db *DB) Keys(ctx context.Context) ([]string, error) {
	_, values, err := db.read(ctx, reading, []query{func(store *indexeddb.ObjectStore) (*indexeddb.Request, error) {
		request, err := store.GetAllKeys()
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
	txn, values, err := db.read(ctx, writing, gets(keys))
	if err != nil {
		return err
	}
	writes, err := change(values)
	if err != nil || len(writes) == 0 {
		return err
	}
	return classify(txn.commit(writes))
}

// read begins a transaction. If the connection turns out to have closed, it
// begins again on a new one, which is safe since nothing has been written.
func (db *DB) read(ctx context.Context, options indexeddb.TransactionOptions, queries []query) (*transaction, []safejs.Value, error) {
	for retried := false; ; retried = true {
		conn, err := db.connect(ctx)
		if err != nil {
			return nil, nil, err
		}
		txn, err := conn.begin(options)
		var values []safejs.Value
		if err == nil {
			values, err = txn.read(ctx, queries)
		}
		if ctx.Err() != nil {
			return nil, nil, context.Cause(ctx)
		}
		if err = classify(err); errors.Is(err, ErrClosed) {
			db.lose(conn)
			if !retried {
				continue
			}
		}
		return txn, values, err
	}
}
