package idempotency

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"net/http"
	"sync"
	"time"
)

// A middleware is what Atomic and External share: it reads a request, answers it if
// it is a repeat, and lets one request at a time through for each key.
type middleware[Tx any] struct {
	store     Store[Tx]
	principal Principal
	Options
	inFlight sync.Map // from ID to the owner of External's claim, or nil
}

func newMiddleware[Tx any](store Store[Tx], principal Principal, opts Options) *middleware[Tx] {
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
	return &middleware[Tx]{store: store, principal: principal, Options: opts}
}

// serve reads r, and writes the response that answer returns. answer gets the record
// of r's key, or nil if it has none.
func (m *middleware[Tx]) serve(w http.ResponseWriter, r *http.Request, answer func(*keyedRequest, *record) (*Response, error)) *Response {
	req, response := m.readRequest(w, r)
	var err error
	if response == nil {
		var rec *record
		if rec, err = m.find(r.Context(), req); err == nil {
			response, err = answer(req, rec)
		}
	}
	switch {
	case errors.Is(err, ErrInFlight):
		response = inFlight()
	case err != nil:
		if r.Context().Err() == nil {
			m.Logger.Error("idempotency: the store failed", "error", err)
		}
		response = retryLater(problem(http.StatusServiceUnavailable, "Idempotency store failed", "Retry with the same key."))
	}
	response.writeTo(w)
	return response
}

func (m *middleware[Tx]) find(ctx context.Context, req *keyedRequest) (*record, error) {
	rec, err := m.get(ctx, req.id)
	if rec != nil || err != nil || req.key.RawPath == "" {
		return rec, err
	}
	// Format 1 stored a path with an escaped slash under its unescaped form.
	unescaped := req.key
	unescaped.RawPath = ""
	if rec, err = m.get(ctx, unescaped.id()); rec != nil && rec.version == 1 {
		return rec, err
	}
	return nil, err
}

func (m *middleware[Tx]) get(ctx context.Context, id ID) (*record, error) {
	data, err := m.store.Get(ctx, id)
	if data == nil || err != nil {
		return nil, err
	}
	return decode(data)
}

// answer replays rec, or calls runFirst if there is no record.
func (m *middleware[Tx]) answer(req *keyedRequest, rec *record, runFirst func(*keyedRequest) (*Response, error)) (*Response, error) {
	if rec != nil {
		return m.answerRepeat(req, rec)
	}
	if _, taken := m.inFlight.LoadOrStore(req.id, nil); taken {
		return nil, ErrInFlight
	}
	defer m.inFlight.Delete(req.id)
	return runFirst(req)
}

func (m *middleware[Tx]) answerStored(req *keyedRequest, data []byte) (*Response, error) {
	rec, err := decode(data)
	if err != nil {
		return nil, err
	}
	return m.answerRepeat(req, rec)
}

// answerRepeat answers a request whose key has a record.
func (m *middleware[Tx]) answerRepeat(req *keyedRequest, rec *record) (*Response, error) {
	switch {
	case !rec.matches(req):
		return problem(http.StatusUnprocessableEntity, "Idempotency-Key is already used", "The key was first sent with another query or body, or other headers about the body."), nil
	case rec.claim == nil:
		return rec.replay(req.original, m.ResponseBytes), nil
	case m.running(rec.claim):
		return nil, ErrInFlight
	}
	return problem(http.StatusInternalServerError, "Outcome unknown", "The first request with this key was interrupted, and may have taken effect."), nil
}

// running reports whether a claim's handler is still running. A handler in this
// process counts even if its claim has expired because the store was down or busy.
func (m *middleware[Tx]) running(c *claim) bool {
	owner, _ := m.inFlight.Load(c.key.id())
	return owner == c.owner || time.Now().UnixMilli() < int64(c.until)
}

// run calls the application's handler with ctx, and buffers its response.
func (m *middleware[Tx]) run(ctx context.Context, req *keyedRequest, handler http.HandlerFunc) (response *Response, fits bool) {
	r := req.original.WithContext(ctx)
	offerOnlyGzip(r)
	defer func() { // net/http does this only for the request that it made, not for a copy
		if r.MultipartForm != nil && r.MultipartForm != req.original.MultipartForm {
			_ = r.MultipartForm.RemoveAll()
		}
	}()
	rec := newRecorder(m.ResponseBytes)
	handler(rec, r)
	return rec.finish()
}

func (m *middleware[Tx]) responseRow(req *keyedRequest, response *Response) *Row {
	rec := record{version: recordVersion, fingerprint: req.fingerprint, response: *response, accepted: accepted(req.original, response)}
	return &Row{Data: rec.encode(), Keep: m.Retention}
}
