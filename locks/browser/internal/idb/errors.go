//go:build js

package idb

import (
	"errors"
	"fmt"
	"strings"

	indexeddb "github.com/hack-pad/go-indexeddb/idb"

	"github.com/tabonce/tabonce/internal/browser/jsx"
)

// Match these with errors.Is. Each comes with a *jsx.Error, for its name.
var (
	// ErrBlocked means that the database did not open in time, which is what
	// happens while a connection that will not close holds up an upgrade.
	ErrBlocked = errors.New("IndexedDB is blocked by another connection")
	// ErrNewer means that a newer build has upgraded the database.
	ErrNewer = errors.New("the IndexedDB database is of a newer version")
	// ErrQuota means that there was no room for a write.
	ErrQuota = errors.New("the browser's storage is full")
	// ErrSecurity means that this page may not use IndexedDB, or has none.
	ErrSecurity = errors.New("IndexedDB is not allowed here")
	// ErrClosed means that the connection closed or broke under a transaction.
	// A write may or may not have been made.
	ErrClosed = errors.New("the IndexedDB connection was closed")
)

var (
	errTimedOut = fmt.Errorf("%w: %w", ErrBlocked, &jsx.Error{Name: "TimeoutError", Message: "the database did not open"})
	errMissing  = &jsx.Error{Name: "SecurityError", Message: "there is no indexedDB"}
	errAborted  = &jsx.Error{Name: "AbortError", Message: "the browser aborted the transaction"}
)

// classify names the cause of an error from go-indexeddb, which gives an
// exception in one form if it was thrown and in another if it came in an event.
func classify(err error) error {
	if exception, ok := errors.AsType[indexeddb.DOMException](err); ok {
		name, message, _ := strings.Cut(exception.Error(), ": ")
		err = &jsx.Error{Name: name, Message: message}
	}
	err = jsx.Wrap(err)
	if e, ok := errors.AsType[*jsx.Error](err); ok && e.Name == "UnknownError" && strings.Contains(e.Message, "denied permission") {
		e.Name = "SecurityError" // what Chromium's locks say when site data is blocked
	}
	var cause error
	switch jsx.ErrorName(err) {
	case "VersionError":
		cause = ErrNewer
	case "QuotaExceededError":
		cause = ErrQuota
	case "SecurityError":
		cause = ErrSecurity
	case "InvalidStateError", "AbortError",
		"UnknownError": // WebKit's, on every call, once it has lost its database server
		cause = ErrClosed
	default:
		return err
	}
	return fmt.Errorf("%w: %w", cause, err)
}
