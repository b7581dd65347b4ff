package arbiter

import (
	"context"
	"time"
)

// A Store keeps one append-only log for each scope. It knows nothing of locks:
// the arbiter replays a log to learn the scope's state, and appends what it
// decides. So every store shares one grant algorithm, and replicas agree as
// long as the store lets only one of them at a time extend a log.
type Store interface {
	// Update calls decide once, with the store's time and one Tail for each
	// cursor, and stores the writes that it returns, all or none. No other
	// process's Update of those scopes runs in between. After an error the writes
	// may or may not have been stored. An arbiter updates different scopes at
	// once, so a slow decide should hold up only its own.
	Update(ctx context.Context, cursors []Cursor, decide func(now time.Time, tails []Tail) []Write) error

	// Sync makes the updates that have returned survive a power cut. Until then they
	// need only survive the process being killed. It runs beside later updates.
	Sync() error

	// Reserved is the highest fencing token that may go to a tab with a lifeline
	// before Sync, or zero if none may. A store that gives more than zero must notice
	// when it may have lost updates, and then delete the log of IdentityScope and
	// raise its Floor to at least every value that it has given.
	Reserved() int64

	// Watch reports scopes that another process has written to, until ctx
	// ends. It calls missed when reports may have been lost. These are hints
	// that make hand-offs prompt; every heartbeat reads the log regardless.
	Watch(ctx context.Context, changed func(ScopeID), missed func())

	// Idle lists up to limit scopes whose newest entry has a Seq below before.
	Idle(ctx context.Context, before int64, limit int) ([]ScopeID, error)
}

// A ScopeID names the set of tabs that share locks. It is a hash, so a copy of
// the store lets nobody join a scope.
type ScopeID [16]byte

// A Cursor tells how much of a scope's log the arbiter has seen.
type Cursor struct {
	Scope ScopeID
	// Seq is that of the last entry seen, or zero for none. A store that serves
	// only one arbiter need not read anything for a cursor above zero.
	Seq int64
}

// A Tail is the part of a log that lies past a Cursor.
type Tail struct {
	// Entries are in order of Seq.
	Entries []Entry
	// Whole says that Entries is all of the log, because the cursor was zero
	// or its entry is no longer there.
	Whole bool
	// Floor is set with Whole. It is at least the highest Seq of any log ever deleted,
	// which keeps fencing tokens growing when a clock is set back.
	Floor int64
}

// An Entry is one step of a scope's history.
type Entry struct {
	// Seq grows within a log. It is at least the Unix time in microseconds.
	Seq  int64
	Data []byte
}

// A Write changes one scope's log.
type Write struct {
	Scope  ScopeID
	Append []Entry
	// Trim, if above zero, deletes the entries with a lower Seq. With nothing
	// to append it deletes the log, and raises the store's Floor to Trim.
	Trim int64
	// Droppable is set if the Write only renews leases. Replicas must see it but
	// need no hint of it, and a store that serves one arbiter may drop it.
	Droppable bool
}
