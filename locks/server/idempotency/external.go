package idempotency

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net/http"
	"sync"
	"time"
)

// ErrNotUnknown means that Settle was given a key whose outcome is not unknown.
var ErrNotUnknown = errors.New("the key has no unknown outcome to settle")

var errClaimGone = errors.New("the claim has been settled, or was never stored")

// An External guards handlers whose effects are outside the store's database.
type External[Tx any] struct{ middleware *middleware[Tx] }

// NewExternal returns the middleware for effects that cannot be rolled back.
func NewExternal[Tx any](store Store[Tx], principal Principal, opts Options) *External[Tx] {
	return &External[Tx]{newMiddleware(store, principal, opts)}
}

// Wrap runs next at most once for each key, and replays every outcome, 5xx too.
// It keeps nothing if next calls NothingHappened, or turns the request away with
// 401, 403, 408, 425 or 429. So that an effect is not cut short, next's context
// outlives the client's connection. GET, HEAD and OPTIONS pass through.
//
// After a panic or a crash in next, repeats get "Outcome unknown" until
// [External.Settle] is called. If the store fails once next has run, Wrap tries again
// for ClaimTimeout. Then it sends the response anyway, and repeats get "Outcome
// unknown" too.
func (e *External[Tx]) Wrap(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodGet || r.Method == http.MethodHead || r.Method == http.MethodOptions {
			next.ServeHTTP(w, r)
			return
		}
		outer := outerAttempt(r, e.middleware.store)
		outer.setRouteFailed(true) // in case next panics
		response := e.middleware.serve(w, r, func(req *keyedRequest, rec *record) (*Response, error) {
			if attemptOf(r).owns(rec) { // an outer External guards this request already, and must keep its outcome
				outer.setRouteFailed(false)
				outer = nil
				return e.run(r.Context(), req, next), nil
			}
			return e.middleware.answer(req, rec, func(req *keyedRequest) (*Response, error) { return e.runFirst(req, next) })
		})
		outer.setRouteFailed(response.failed())
	})
}

// retryable reports whether a status says that the request was not acted on,
// and that the same request may succeed later.
func retryable(status int) bool {
	switch status {
	case http.StatusUnauthorized, http.StatusForbidden, http.StatusRequestTimeout, http.StatusTooEarly, http.StatusTooManyRequests:
		return true
	}
	return false
}

func (e *External[Tx]) runFirst(req *keyedRequest, next http.Handler) (response *Response, err error) {
	m, owner := e.middleware, rand.Text()
	m.inFlight.Store(req.id, owner)
	current := &attempt{store: m.store, key: req.key, owner: owner, outer: attemptOf(req.original)}
	var claimed bool
	ctx := context.WithValue(context.WithoutCancel(req.original.Context()), attemptKey{}, current)
	err = m.store.Update(ctx, req.id, false, func(_ Tx, data []byte) (row *Row, err error) {
		if claimed = data == nil; claimed {
			return claimRow(req, owner, m.ClaimTimeout), nil
		}
		response, err = m.answerStored(req, data)
		return nil, err
	})
	if err != nil && claimed {
		e.endClaim(ctx, req, owner, &Row{}) // the claim may have been stored all the same
	}
	if err != nil || response != nil {
		return response, err
	}

	stopRenewing := e.renew(ctx, req, owner)
	final := claimRow(req, owner, 0) // in case next panics
	defer func() {
		stopRenewing()
		if current.noEffect.Load() || current.routeFailed.Load() && (response == nil || response.failed()) {
			final = &Row{}
		}
		e.endClaim(ctx, req, owner, final)
	}()
	response = e.run(ctx, req, next)
	if final = m.responseRow(req, response); retryable(response.Status) {
		final = &Row{}
	}
	return response, nil
}

func (e *External[Tx]) run(ctx context.Context, req *keyedRequest, next http.Handler) *Response {
	response, fits := e.middleware.run(ctx, req, next.ServeHTTP)
	switch {
	case fits:
		return response
	case retryable(response.Status):
		return problemf(response.Status, http.StatusText(response.Status), "The response had more than %d bytes.", e.middleware.ResponseBytes)
	}
	return problemf(http.StatusInternalServerError, "Response is too large",
		"The request was carried out with status %d, but a response may have only %d bytes.", response.Status, e.middleware.ResponseBytes)
}

func claimRow(req *keyedRequest, owner string, timeout time.Duration) *Row {
	until := uint64(time.Now().Add(timeout).UnixMilli())
	return &Row{Data: (&record{version: recordVersion, fingerprint: req.fingerprint, claim: &claim{req.key, owner, until}}).encode()}
}

func (e *External[Tx]) renew(ctx context.Context, req *keyedRequest, owner string) (stop func()) {
	ticker, stopped := time.NewTicker(e.middleware.ClaimTimeout/3), make(chan struct{})
	var renewing sync.WaitGroup
	renewing.Go(func() {
		for {
			select {
			case <-ticker.C:
				if err := e.replace(ctx, req, owner, claimRow(req, owner, e.middleware.ClaimTimeout)); err != nil {
					e.middleware.Logger.Error("idempotency: cannot renew a claim", "path", req.key.Path, "error", err)
				}
			case <-stopped:
				return
			}
		}
	})
	return func() {
		ticker.Stop()
		close(stopped)
		renewing.Wait()
	}
}

// endClaim puts row in place of the owner's claim, retrying through a short outage
// of the store. If that fails, the claim expires and the outcome is unknown, which is safe.
func (e *External[Tx]) endClaim(ctx context.Context, req *keyedRequest, owner string, row *Row) {
	const retries = 10
	err := e.replace(ctx, req, owner, row)
	for i := 0; i < retries && err != nil && !errors.Is(err, errClaimGone); i++ {
		time.Sleep(e.middleware.ClaimTimeout / retries)
		err = e.replace(ctx, req, owner, row)
	}
	if err != nil {
		e.middleware.Logger.Error("idempotency: cannot end a claim", "path", req.key.Path, "error", err)
	}
}

// replace writes over the owner's claim, if that is still there.
func (e *External[Tx]) replace(ctx context.Context, req *keyedRequest, owner string, row *Row) error {
	return e.middleware.store.Update(ctx, req.id, true, func(_ Tx, data []byte) (*Row, error) {
		if rec, err := decode(data); err != nil || rec.claim == nil || rec.claim.owner != owner {
			return nil, errClaimGone
		}
		return row, nil
	})
}

// Unknown lists the keys whose handlers were interrupted.
func (e *External[Tx]) Unknown(ctx context.Context) (keys []Key, err error) {
	claims, err := e.middleware.store.Claims(ctx)
	if err != nil {
		return nil, err
	}
	for _, data := range claims {
		rec, err := decode(data)
		if err != nil {
			return nil, err
		}
		if rec.claim != nil && !e.middleware.running(rec.claim) {
			keys = append(keys, rec.claim.key)
		}
	}
	return keys, nil
}

// Settle ends an unknown outcome with the response to replay from now on. Nil
// says that nothing happened, so the next request with the key runs afresh.
//
// Pass a key that [External.Unknown] gave. Claims run on the replicas' clocks, and a
// replica that cannot renew its claim for ClaimTimeout looks crashed to the others. So
// make sure that a handler has ended before you settle its key with nil.
func (e *External[Tx]) Settle(ctx context.Context, key Key, response *Response) error {
	if response != nil && !validStatus(response.Status) {
		return fmt.Errorf("idempotency: %d is not the status of a response", response.Status)
	}
	return e.middleware.store.Update(ctx, key.id(), true, func(_ Tx, data []byte) (*Row, error) {
		if data == nil {
			return nil, ErrNotUnknown
		}
		switch rec, err := decode(data); {
		case err != nil:
			return nil, err
		case rec.claim == nil || e.middleware.running(rec.claim):
			return nil, ErrNotUnknown
		case response == nil:
			return &Row{}, nil
		default:
			rec.claim, rec.response, rec.accepted = nil, *response, acceptsEncoding
			return &Row{Data: rec.encode(), Keep: e.middleware.Retention}, nil
		}
	})
}
