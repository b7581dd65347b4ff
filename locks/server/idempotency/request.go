package idempotency

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"io"
	"net/http"

	"github.com/tabonce/tabonce/locks"
)

// A keyedRequest is a request with its key and body read.
type keyedRequest struct {
	original    *http.Request
	body        []byte
	key         Key
	id          ID
	fingerprint [sha256.Size]byte
}

// readRequest reads r's principal, key and body, or returns a refusal. It leaves the
// body to be read again.
func (m *middleware[Tx]) readRequest(w http.ResponseWriter, r *http.Request) (req *keyedRequest, refusal *Response) {
	if r.Context().Value(transactionKey{}) == any(m.store) {
		return nil, m.cannotGuard(errors.New("it was called by an Atomic handler, and would wait for that handler's own transaction"))
	}
	who, err := m.principal(r)
	if errors.Is(err, locks.ErrUnavailable) {
		m.Logger.Warn("idempotency: cannot tell who is signed in", "error", err)
		return nil, retryLater(problem(http.StatusServiceUnavailable, "Cannot tell who is signed in", "Retry with the same key."))
	}
	if err != nil || who == "" {
		return nil, problem(http.StatusUnauthorized, "Not signed in", "Idempotency keys belong to a principal, and this request has none.")
	}
	value, err := parseKey(r.Header.Values("Idempotency-Key"))
	if err != nil {
		return nil, problem(http.StatusBadRequest, "Idempotency-Key is missing or malformed", err.Error())
	}
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, m.BodyBytes))
	if tooLarge := (*http.MaxBytesError)(nil); errors.As(err, &tooLarge) {
		return nil, problemf(http.StatusRequestEntityTooLarge, "Request is too large", "The body may have %d bytes.", tooLarge.Limit)
	} else if err != nil {
		return nil, problem(http.StatusBadRequest, "Request is incomplete", "The body could not be read.")
	}
	r.Body = io.NopCloser(bytes.NewReader(body))

	req = &keyedRequest{original: r, body: body, key: Key{Principal: who, Method: r.Method, Value: value}}
	req.key.Path, req.key.RawPath = sentPath(r)
	req.id = req.key.id()
	if req.fingerprint, err = fingerprint(r, body); err != nil {
		return nil, m.cannotGuard(err)
	}
	return req, nil
}

func (m *middleware[Tx]) cannotGuard(cause error) *Response {
	m.Logger.Error("idempotency: the middleware cannot guard this request", "error", cause)
	return problem(http.StatusInternalServerError, "Request cannot be guarded", "Nothing was done. The server's log has the cause.")
}
