// Package idempotency makes an HTTP handler take effect once for each
// Idempotency-Key, and replays its response to every repeat.
//
// Neither form ever repeats an effect. Atomic is for handlers that only write
// to the store's database: the writes and the record commit together. External
// is for effects elsewhere: it records a claim first, and after a crash answers
// "outcome unknown" until the application settles the matter.
//
// Keys are scoped by method, path and principal.
package idempotency

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"io"
	"log/slog"
	"net/http"
	"sync"
	"time"
)

// ErrInFlight means that another request with the key is being handled.
var ErrInFlight = errors.New("a request with this key is in flight")

// A Principal names who makes a request, so that nobody is replayed another's
// response. An empty name or an error is answered with 401.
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
	// it may return ErrInFlight in place of waiting for its turn.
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
	// Refusal says that the handler answered with an error status, so the
	// record is wanted even if one of the handler's statements failed.
	Refusal bool
}

// A gate is what both forms share: it reads a request, answers it if it is a
// repeat, and lets one request at a time through for each key.
type gate[Tx any] struct {
	store     Store[Tx]
	principal Principal
	Options
	inFlight sync.Map // from ID to the owner of External's claim, or nil
}

// A call is a request that has passed the gate.
type call struct {
	key         Key
	id          ID
	fingerprint [sha256.Size]byte
}

func newGate[Tx any](store Store[Tx], principal Principal, opts Options) *gate[Tx] {
	if store == nil || principal == nil {
		panic("idempotency: a store and a principal function are required")
	}
	if opts.Retention < 0 || opts.BodyBytes < 0 || opts.ResponseBytes < 0 || opts.ClaimTimeout < 0 {
		panic("idempotency: an option is negative")
	}
	opts.Retention = cmp.Or(opts.Retention, 30*24*time.Hour)
	opts.BodyBytes = cmp.Or(opts.BodyBytes, 1<<20)
	opts.ResponseBytes = cmp.Or(opts.ResponseBytes, 1<<20)
	opts.ClaimTimeout = cmp.Or(opts.ClaimTimeout, 10*time.Second)
	opts.Logger = cmp.Or(opts.Logger, slog.Default())
	return &gate[Tx]{store: store, principal: principal, Options: opts}
}

// serve answers r, by way of first if the store has no record of its key.
func (g *gate[Tx]) serve(w http.ResponseWriter, r *http.Request, first func(*call) (*Response, error)) {
	c, response := g.read(w, r)
	var err error
	if response == nil {
		response, err = g.answer(r.Context(), c, first)
	}
	switch {
	case errors.Is(err, ErrInFlight):
		response = inFlight()
	case err != nil:
		if r.Context().Err() == nil {
			g.Logger.Error("idempotency: the store failed", "error", err)
		}
		response = retryLater(problem(http.StatusServiceUnavailable, "Idempotency store failed", "Retry with the same key."))
	}
	response.writeTo(w)
}

func (g *gate[Tx]) answer(ctx context.Context, c *call, first func(*call) (*Response, error)) (*Response, error) {
	data, err := g.store.Get(ctx, c.id)
	if err != nil {
		return nil, err
	}
	if data != nil {
		return g.repeat(c, data)
	}
	if _, taken := g.inFlight.LoadOrStore(c.id, nil); taken {
		return nil, ErrInFlight
	}
	defer g.inFlight.Delete(c.id)
	return first(c)
}

// repeat answers a request whose key has a record.
func (g *gate[Tx]) repeat(c *call, data []byte) (*Response, error) {
	rec, err := decode(data)
	switch {
	case err != nil:
		return nil, err
	case rec.fingerprint != c.fingerprint:
		return problem(http.StatusUnprocessableEntity, "Idempotency-Key is already used", "The key was first sent with another query or body."), nil
	case rec.claim == nil:
		rec.response.Header.Set("Idempotent-Replayed", "true")
		return &rec.response, nil
	case g.alive(rec.claim):
		return nil, ErrInFlight
	}
	return problem(http.StatusInternalServerError, "Outcome unknown", "The first request with this key was interrupted, and may have taken effect."), nil
}

// alive reports whether a claim's handler still runs. One that runs here does
// even if its claim has lapsed, because the store was down or busy.
func (g *gate[Tx]) alive(cl *claim) bool {
	owner, _ := g.inFlight.Load(cl.key.id())
	return owner == cl.owner || time.Now().UnixMilli() < int64(cl.until)
}

// read identifies the request, or refuses it. It leaves the body to be read again.
func (g *gate[Tx]) read(w http.ResponseWriter, r *http.Request) (c *call, refusal *Response) {
	who, err := g.principal(r)
	if err != nil || who == "" {
		return nil, problem(http.StatusUnauthorized, "Not signed in", "Idempotency keys belong to a principal, and this request has none.")
	}
	value, err := parseKey(r.Header.Values("Idempotency-Key"))
	if err != nil {
		return nil, problem(http.StatusBadRequest, "Idempotency-Key is missing or malformed", err.Error())
	}
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, g.BodyBytes))
	if tooLarge := (*http.MaxBytesError)(nil); errors.As(err, &tooLarge) {
		return nil, problemf(http.StatusRequestEntityTooLarge, "Request is too large", "The body may have %d bytes.", tooLarge.Limit)
	} else if err != nil {
		return nil, problem(http.StatusBadRequest, "Request is incomplete", "The body could not be read.")
	}
	r.Body = io.NopCloser(bytes.NewReader(body))

	key := Key{Principal: who, Method: r.Method, Path: sentPath(r), Value: value}
	return &call{key: key, id: key.id(), fingerprint: fingerprint(r, body)}, nil
}

func (g *gate[Tx]) outcome(fingerprint [sha256.Size]byte, response *Response) *Row {
	rec := record{fingerprint: fingerprint, response: *response}
	return &Row{Data: rec.encode(), Keep: g.Retention, Refusal: response.Status >= http.StatusBadRequest}
}
