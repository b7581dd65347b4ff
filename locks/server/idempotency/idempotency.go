package idempotency

import (
	"context"
	"crypto/sha256"
	"errors"
	"log/slog"
	"net/http"
	"time"
)

// ErrInFlight means that another request with the key is being handled.
var ErrInFlight = errors.New("a request with this key is in flight")

// A Principal names who makes a request, so that nobody is replayed another's response.
// An empty name or an error is answered with 401, but an error that wraps
// locks.ErrUnavailable with 503. If tenants share user ids, put the tenant in the name.
type Principal func(*http.Request) (string, error)

// Options adjust the middleware. Zero means the default.
type Options struct {
	Retention     time.Duration // of a response; 30 days
	BodyBytes     int64         // in a request; 1 MiB
	ResponseBytes int           // in a response, with its headers; 1 MiB
	// ClaimTimeout is how soon after a crash External stops answering "in
	// flight". A running handler renews its claim. The default is 10 seconds.
	ClaimTimeout time.Duration
	Logger       *slog.Logger // slog.Default
}

// A Store keeps records. Tx is what it gives an Atomic handler to write with.
type Store[Tx any] interface {
	// Get returns a record's data, or nil if there is none or it has expired.
	Get(ctx context.Context, id ID) ([]byte, error)
	// Update calls change in a transaction that excludes other updates of id,
	// with what Get would return, and durably commits the Row that it returns.
	// After a nil Row, an error or a panic, it rolls back. Unless wait is set,
	// it may return ErrInFlight in place of waiting for another update.
	Update(ctx context.Context, id ID, wait bool, change func(tx Tx, data []byte) (*Row, error)) error
	// Claims returns the data of the records that never expire.
	Claims(ctx context.Context) ([][]byte, error)
}

// An ID is the digest of a Key.
type ID [sha256.Size]byte

// A Row is a record as a Store takes it.
type Row struct {
	// Data is opaque. Nil deletes the record.
	Data []byte
	// Keep is the time until it expires, or zero for never.
	Keep time.Duration
}
