//go:build js

package idb

import (
	"context"

	indexeddb "github.com/hack-pad/go-indexeddb/idb"
	"github.com/hack-pad/safejs"

	"github.com/tabonce/tabonce/internal/browser/jsx"
)

// A transaction is an open IndexedDB transaction. The browser commits it as soon as its
// goroutine waits for anything other than the read method.
type transaction struct {
	conn  *connection
	txn   *indexeddb.Transaction
	store *indexeddb.ObjectStore
	mode  indexeddb.TransactionMode
}

type query func(*indexeddb.ObjectStore) (*indexeddb.Request, error)

func gets(keys []string) []query {
	queries := make([]query, len(keys))
	for i, key := range keys {
		queries[i] = func(store *indexeddb.ObjectStore) (*indexeddb.Request, error) {
			return store.Get(safejs.Unsafe(jsx.String(key)))
		}
	}
	return queries
}

func (c *connection) begin(options indexeddb.TransactionOptions) (*transaction, error) {
	txn, err := c.db.TransactionWithOptions(options, StoreName)
	if err != nil {
		return nil, err
	}
	store, err := txn.ObjectStore(StoreName)
	return &transaction{c, txn, store, options.Mode}, err
}

// read waits for the last request only, since they end in order.
func (t *transaction) read(ctx context.Context, queries []query) (_ []safejs.Value, err error) {
	if len(queries) == 0 {
		return nil, nil
	}
	requests := make([]*indexeddb.Request, len(queries))
	for i, query := range queries {
		if requests[i], err = query(t.store); err != nil {
			return nil, err
		}
	}
	if t.mode == indexeddb.TransactionReadOnly {
		// Committing now lets the transaction end even if this page is frozen before the results arrive.
		if err := t.txn.Commit(); err != nil {
			return nil, err
		}
	}
	succeeded := make(chan bool, 1)
	err = requests[len(requests)-1].Listen(context.WithoutCancel(ctx), func() { succeeded <- true }, func() { succeeded <- false })
	if err != nil {
		return nil, err
	}
	select {
	case ok := <-succeeded:
		if !ok {
			return nil, firstFailure(requests)
		}
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
	values := make([]safejs.Value, len(requests))
	for i, request := range requests {
		value, err := request.Result()
		if err == nil && value.IsUndefined() {
			err = request.Err() // a failure leaves undefined too
		}
		if err != nil {
			return nil, err
		}
		values[i] = safejs.Safe(value)
	}
	return values, nil
}

func firstFailure(requests []*indexeddb.Request) error {
	for _, request := range requests {
		if err := request.Err(); err != nil {
			return err
		}
	}
	return errAborted
}

func (t *transaction) commit(writes []Write) error {
	for _, write := range writes {
		var err error
		if key := safejs.Unsafe(write.target()); write.Value.IsUndefined() {
			_, err = t.store.Delete(key)
		} else {
			_, err = t.store.PutKey(key, safejs.Unsafe(write.Value))
		}
		if err != nil {
			_ = t.txn.Abort() // fails only if the transaction is over
			return err
		}
	}
	if err := t.txn.Commit(); err != nil {
		return err
	}
	if err := t.txn.Await(context.Background()); err != nil {
		return err
	}
	if t.conn.aborting() {
		return errAborted
	}
	return nil
}
