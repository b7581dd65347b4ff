//go:build js

package idb

import (
	"math"

	"github.com/hack-pad/safejs"

	"github.com/tabonce/tabonce/internal/browser/jsx"
	"github.com/tabonce/tabonce/locks/internal/local"
)

// generationKey sorts after the entries, whose keys are numbers.
const generationKey = "generation"

var keyRange = jsx.Global("IDBKeyRange")

// A Log is the database behind local.Browser.Sync.
type Log struct {
	KeepOpen
	generation     string
	generationConn safejs.Value // the connection on which generation was read
}

// NewLog returns a log that opens on first use. Its callbacks are those of KeepOpen.
func NewLog(name string, newGeneration func() string, onReopen, onLoss func()) *Log {
	seed := func(bool) map[string]string { return map[string]string{generationKey: newGeneration()} }
	return &Log{Name: name, Version: 1, Seed: seed, OnReopen: onReopen, OnLoss: onLoss}
}

// Sync implements local.Browser.Sync, but may call done before it returns.
func (l *Log) Sync(w local.Write, done func(local.Tail, error)) {
	l.WhenOpen(func(err error) {
		switch {
		case err != nil:
			done(local.Tail{}, err)
		case l.db.Equal(l.generationConn):
			l.sync(w, done)
		default:
			l.readGeneration(w, done)
		}
	})
}

func (l *Log) readGeneration(w local.Write, done func(local.Tail, error)) {
	var request safejs.Value
	db := l.db
	l.transact(false, func(store safejs.Value) (err error) {
		request, err = store.Call("get", generationKey)
		return err
	}, func(err error) {
		if err != nil {
			done(local.Tail{}, err)
			return
		}
		l.generation, l.generationConn = jsx.GoString(jsx.Get(request, "result")), db
		l.Sync(w, done)
	})
}

func (l *Log) sync(w local.Write, done func(local.Tail, error)) {
	if w.Generation != l.generation {
		w = local.Write{Generation: l.generation}
	}
	var keys, values safejs.Value
	l.transact(w.Entry != nil, func(store safejs.Value) (err error) {
		if w.Snapshot != nil {
			if _, err = store.Call("put", jsx.Bytes(w.Snapshot), w.Cursor); err == nil {
				_, err = store.Call("delete", jsx.Must(keyRange.Call("upperBound", w.Cursor, true)))
			}
			if err != nil {
				return err
			}
		}
		tail := jsx.Must(keyRange.Call("bound", w.Cursor+1, math.MaxFloat64))
		if w.Entry != nil {
			keys, err = store.Call("put", jsx.Bytes(w.Entry))
		} else {
			keys, err = store.Call("getAllKeys", tail)
		}
		if err == nil {
			values, err = store.Call("getAll", tail)
		}
		return err
	}, func(err error) {
		if err != nil {
			done(local.Tail{}, err)
			return
		}
		done(tailOf(w, jsx.Get(keys, "result"), jsx.Get(values, "result")), nil)
	})
}

// tailOf builds the result of a sync. keys is the key of the entry that w added or, if it
// added none, an array with the keys of all the values.
func tailOf(w local.Write, keys, values safejs.Value) local.Tail {
	tail := local.Tail{Generation: w.Generation, Entries: make([][]byte, jsx.Must(values.Length()))}
	for i := range tail.Entries {
		tail.Entries[i], _ = jsx.GoBytes(jsx.Must(values.Index(i)))
	}
	if w.Entry != nil {
		tail.Cursor = jsx.Must(keys.Int())
	} else if last := len(tail.Entries) - 1; last >= 0 {
		tail.Cursor = jsx.Must(jsx.Must(keys.Index(last)).Int())
	}
	return tail
}
