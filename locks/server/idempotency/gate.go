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

	"github.com/tabonce/tabonce/locks"
)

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
	request     *http.Request
	body        []byte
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

// serve answers r by way of answer, which gets the record of r's key, or nil.
func (g *gate[Tx]) serve(w http.ResponseWriter, r *http.Request, answer func(*call, *record) (*Response, error)) *Response {
	c, response := g.read(w, r)
	var err error
	if response == nil {
		var rec *record
		if rec, err = g.find(r.Context(), c); err == nil {
			response, err = answer(c, rec)
		}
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
	return response
}

func (g *gate[Tx]) find(ctx context.Context, c *call) (*record, error) {
	rec, err := g.get(ctx, c.id)
	if rec != nil || err != nil || c.key.RawPath == "" {
		return rec, err
	}
	// Format 1 stored a path with an escaped slash under its unescaped form.
	unescaped := c.key
	unescaped.RawPath = ""
	if rec, err = g.get(ctx, unescaped.id()); rec != nil && rec.version == 1 {
		return rec, err
	}
	return nil, err
}

func (g *gate[Tx]) get(ctx context.Context, id ID) (*record, error) {
	data, err := g.store.Get(ctx, id)
	if data == nil || err != nil {
		return nil, err
	}
	return decode(data)
}

// answer answers from rec, or by way of first if there is no record.
func (g *gate[Tx]) answer(c *call, rec *record, first func(*call) (*Response, error)) (*Response, error) {
	if rec != nil {
		return g.repeat(c, rec)
	}
	if _, taken := g.inFlight.LoadOrStore(c.id, nil); taken {
		return nil, ErrInFlight
	}
	defer g.inFlight.Delete(c.id)
	return first(c)
}

func (g *gate[Tx]) repeatStored(c *call, data []byte) (*Response, error) {
	rec, err := decode(data)
	if err != nil {
		return nil, err
	}
	return g.repeat(c, rec)
}

// repeat answers a request whose key has a record.
func (g *gate[Tx]) repeat(c *call, rec *record) (*Response, error) {
	switch {
	case !rec.matches(c):
		return problem(http.StatusUnprocessableEntity, "Idempotency-Key is already used", "The key was first sent with another query or body, or other headers about the body."), nil
	case rec.claim == nil:
		return rec.replay(c.request, g.ResponseBytes), nil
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
	if r.Context().Value(transactionKey{}) == any(g.store) {
		return nil, g.cannotGuard(errors.New("it was called by an Atomic handler, and would wait for that handler's own transaction"))
	}
	who, err := g.principal(r)
	if errors.Is(err, locks.ErrUnavailable) {
		g.Logger.Warn("idempotency: cannot tell who is signed in", "error", err)
		return nil, retryLater(problem(http.StatusServiceUnavailable, "Cannot tell who is signed in", "Retry with the same key."))
	}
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

	c = &call{request: r, body: body, key: Key{Principal: who, Method: r.Method, Value: value}}
	c.key.Path, c.key.RawPath = sentPath(r)
	c.id = c.key.id()
	if c.fingerprint, err = fingerprint(r, body); err != nil {
		return nil, g.cannotGuard(err)
	}
	return c, nil
}

func (g *gate[Tx]) cannotGuard(cause error) *Response {
	g.Logger.Error("idempotency: the middleware cannot guard this request", "error", cause)
	return problem(http.StatusInternalServerError, "Request cannot be guarded", "Nothing was done. The server's log has the cause.")
}

// run calls the application's handler with ctx, and holds its response back.
func (g *gate[Tx]) run(ctx context.Context, c *call, handler http.HandlerFunc) (response *Response, fits bool) {
	r := c.request.WithContext(ctx)
	offerOnlyGzip(r)
	defer func() { // net/http does this only for the request that it made, not for a copy
		if r.MultipartForm != nil && r.MultipartForm != c.request.MultipartForm {
			_ = r.MultipartForm.RemoveAll()
		}
	}()
	rec := newRecorder(g.ResponseBytes)
	handler(rec, r)
	return rec.finish()
}

func (g *gate[Tx]) outcome(c *call, response *Response) *Row {
	rec := record{version: recordVersion, fingerprint: c.fingerprint, response: *response, accepted: accepted(c.request, response)}
	return &Row{Data: rec.encode(), Keep: g.Retention}
}
