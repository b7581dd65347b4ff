//go:build js

package idb

import (
	"context"
	"time"

	indexeddb "github.com/hack-pad/go-indexeddb/idb"
	"github.com/hack-pad/safejs"

	"github.com/tabonce/tabonce/internal/browser/jsx"
)

// openTimeout is how long a caller waits for the database to open. A timeout
// is needed because a request queued behind a blocked one gets no event.
const openTimeout = 5 * time.Second

type connection struct {
	opened chan struct{} // closed once db or err is set
	db     *indexeddb.Database
	err    error
	// abort is the latest "abort" event that had no error, as when the browser closes the
	// connection by force. go-indexeddb reports such an abort as a commit.
	abort safejs.Value
}

// aborting reports whether c.abort is still being dispatched, and so is what woke the caller.
// Go runs every goroutine that an event wakes before its listener returns.
func (c *connection) aborting() bool { return jsx.Truthy(jsx.Get(c.abort, "eventPhase")) }

// Open returns once the database is open.
func (db *DB) Open(ctx context.Context) error {
	_, err := db.connect(ctx)
	return err
}

// connect waits for the database to open. All callers share one attempt, which continues if they give up.
func (db *DB) connect(ctx context.Context) (*connection, error) {
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	conn := db.current()
	if conn.db != nil {
		return conn, nil
	}
	// The timeout is split in two. If the page was blocked, the first timer fires before the
	// queued result of the open is delivered.
	for _, wait := range []time.Duration{openTimeout - time.Second, time.Second} {
		select {
		case <-conn.opened:
			return conn, conn.err
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		case <-time.After(wait):
		}
	}
	return nil, errTimedOut
}

func (db *DB) current() *connection {
	db.mu.Lock()
	defer db.mu.Unlock()
	if db.conn == nil {
		conn := &connection{opened: make(chan struct{})}
		db.conn = conn
		go func() {
			defer close(conn.opened)
			if conn.err = classify(db.open(conn)); conn.err != nil {
				db.forget(conn)
			}
		}()
	}
	return db.conn
}

func (db *DB) forget(conn *connection) (wasCurrent bool) {
	db.mu.Lock()
	defer db.mu.Unlock()
	if db.conn != conn {
		return false
	}
	db.conn = nil
	return true
}

func global() (safejs.Value, error) {
	factory, err := jsx.TryGet(safejs.Global(), "indexedDB")
	if err == nil && !jsx.Truthy(factory) {
		err = errMissing
	}
	return factory, err
}

func (db *DB) open(conn *connection) error {
	indexedDB, err := global()
	if err != nil {
		return err
	}
	raw, err := indexedDB.Call("open", db.Name, db.Version)
	if err != nil {
		return err
	}
	// The request is made above and handed to go-indexeddb through a fake factory, so that our
	// listeners run before its own.
	defer jsx.Listen(raw, "success", func(safejs.Value) { db.watch(conn, jsx.Get(raw, "result")) })()
	adopt := jsx.Func(func([]safejs.Value) any { return raw })
	defer adopt.Release()
	factory := jsx.Must(indexeddb.WrapFactory(safejs.Unsafe(jsx.Must(safejs.ValueOf(map[string]any{"open": safejs.Unsafe(adopt.Value())})))))

	listening, stop := context.WithCancel(context.Background())
	defer stop()
	request, err := factory.Open(listening, db.Name, db.Version, func(created *indexeddb.Database, from, _ uint) error {
		if from == 0 {
			// An error from here would end the program. This fails only in an
			// upgrade that was aborted, which fails the request as well.
			_, _ = created.CreateObjectStore(StoreName, indexeddb.ObjectStoreOptions{})
		}
		return nil
	})
	if err != nil {
		return err
	}
	conn.db, err = request.Await(listening)
	return err
}

// watch drops the connection when it closes or blocks an upgrade. It never removes its
// listeners, since transactions can still end after a close.
func (db *DB) watch(conn *connection, raw safejs.Value) {
	jsx.Listen(raw, "versionchange", func(event safejs.Value) {
		jsx.Must(event.Call("stopImmediatePropagation")) // go-indexeddb's own listener logs
		db.lose(conn)
	})
	jsx.Listen(raw, "close", func(safejs.Value) { db.lose(conn) })
	jsx.Capture(raw, "abort", func(event safejs.Value) {
		if jsx.Get(event, "target", "error").IsNull() {
			conn.abort = event
			db.lose(conn)
		}
	})
}

func (db *DB) lose(conn *connection) {
	if db.forget(conn) {
		_ = conn.db.Close() // cannot fail
	}
}
