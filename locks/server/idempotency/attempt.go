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
	harmless atomic.Bool
	// routeFailed means that the handler passed its request to a guarded route, which
	// failed. The route keeps what it must, so External need not keep that failure.
	routeFailed atomic.Bool
	outer       *attempt
}

type attemptKey struct{}

func attemptOf(r *http.Request) *attempt {
	a, _ := r.Context().Value(attemptKey{}).(*attempt)
	return a
}

// attemptAround returns the attempt on store whose handler has passed r on, or nil.
// A handler that makes a request of its own may have had other effects.
func attemptAround(r *http.Request, store any) *attempt {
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

// holds reports whether rec is the claim of a, or of an attempt around it. Both may be nil.
func (a *attempt) holds(rec *record) bool {
	return a != nil && rec != nil && rec.claim != nil && (rec.claim.owner == a.owner || a.outer.holds(rec))
}

// NothingHappened tells External that the handler of r had no effect, so its
// response is not kept and a retry runs afresh.
func NothingHappened(r *http.Request) {
	if a := attemptOf(r); a != nil {
		a.harmless.Store(true)
	}
}
