//go:build js

package main

import (
	"context"
	"errors"

	"github.com/hack-pad/go-indexeddb/idb"
	"github.com/hack-pad/safejs"

	"github.com/tabonce/tabonce/internal/browser/jsx"
)

// A floor does the least that any Go program must, without tabonce. It shows what
// the required libraries and the Go runtime cost by themselves.
type floor struct {
	request, granted, settled safejs.Value
	released                  chan struct{}
	db                        *idb.Database
}

func newFloor() *floor {
	f := &floor{request: jsx.Bind(jsx.Global("navigator", "locks"), "request", "floor"), released: make(chan struct{}, 1)}
	f.granted = jsx.Func(func([]safejs.Value) any { return nil }).Value()
	f.settled = jsx.Func(func([]safejs.Value) any {
		f.released <- struct{}{}
		return nil
	}).Value()
	return f
}

// lock takes a lock that it can neither keep across a wait nor cancel.
func (f *floor) lock() error {
	_, err := jsx.Must(f.request.Invoke(f.granted)).Call("then", f.settled)
	<-f.released
	return err
}

// read gets two keys in one transaction.
func (f *floor) read(ctx context.Context) error {
	if f.db == nil {
		f.db = jsx.Must(jsx.Must(idb.Global().Open(ctx, "floor", 1, func(db *idb.Database, _, _ uint) error {
			_, err := db.CreateObjectStore("jobs", idb.ObjectStoreOptions{})
			return err
		})).Await(ctx))
	}
	store := jsx.Must(jsx.Must(f.db.Transaction(idb.TransactionReadOnly, "jobs")).ObjectStore("jobs"))
	record := jsx.Must(store.Get(safejs.Unsafe(jsx.String("record"))))
	_, valueErr := jsx.Must(store.Get(safejs.Unsafe(jsx.String("value")))).Await(ctx)
	_, recordErr := record.Result()
	return errors.Join(recordErr, valueErr)
}
