package idempotency

import (
	"net/http"
	"sync/atomic"
)

// An attempt is one run of a handler under External. The request's context has it.
type attempt struct {
	store    any
	key      Key
	owner    string
	noEffect atomic.Bool
	// routeFailed means that the handler passed its request to an inner Atomic or
	// External, which failed. The inner one decides whether to store the failure, so this attempt
	// stores nothing.
	routeFailed atomic.Bool
	outer       *attempt
}

type attemptKey struct{}

func attemptOf(r *http.Request) *attempt {
	a, _ := r.Context().Value(attemptKey{}).(*attempt)
	return a
}

// outerAttempt returns the attempt on the same store whose handler has passed r on
// with its key, or nil. A request with another key is one that the handler made itself, so its
// failure does not show that the handler had no effect.
func outerAttempt(r *http.Request, store any) *attempt {
	a := attemptOf(r)
	if a == nil || a.store != store {
		return nil
	}
	key := Key{Principal: a.key.Principal, Method: r.Method}
	key.Path, key.RawPath = sentPath(r)
	if key.Value, _ = parseKey(r.Header.Values("Idempotency-Key")); key != a.key {
		return nil
	}
	return a
}

// setRouteFailed does nothing if a is nil.
func (a *attempt) setRouteFailed(failed bool) {
	if a != nil {
		a.routeFailed.Store(failed)
	}
}

// owns reports whether rec is the claim of a, or of an outer attempt. a and rec may be nil.
func (a *attempt) owns(rec *record) bool {
	return a != nil && rec != nil && rec.claim != nil && (rec.claim.owner == a.owner || a.outer.owns(rec))
}

// NothingHappened tells External that the handler of r had no effect, so its
// response is not kept and a retry runs afresh.
func NothingHappened(r *http.Request) {
	if a := attemptOf(r); a != nil {
		a.noEffect.Store(true)
	}
}
