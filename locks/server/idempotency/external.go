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
type External[Tx any] struct{ gate *gate[Tx] }

// NewExternal returns the middleware for effects that cannot be rolled back.
func NewExternal[Tx any](store Store[Tx], principal Principal, opts Options) *External[Tx] {
	return &External[Tx]{newGate(store, principal, opts)}
}

// Wrap runs next at most once for each key, and replays every outcome, 5xx too.
// It keeps nothing if next calls NothingHappened, or turns the request away with
// 401, 403, 408, 425 or 429. So that an effect is not cut short, next's context
// outlives the client's connection. GET, HEAD and OPTIONS pass through.
func (e *External[Tx]) Wrap(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodGet || r.Method == http.MethodHead || r.Method == http.MethodOptions {
			next.ServeHTTP(w, r)
			return
		}
		outer := attemptAround(r, e.gate.store)
		outer.setRouteFailed(true) // stands if next panics
		response := e.gate.serve(w, r, func(c *call, rec *record) (*Response, error) {
			if attemptOf(r).holds(rec) { // an outer External guards this request already, and must keep its outcome
				outer.setRouteFailed(false)
				outer = nil
				return e.run(r.Context(), c, next), nil
			}
			return e.gate.answer(c, rec, func(c *call) (*Response, error) { return e.first(c, next) })
		})
		outer.setRouteFailed(response.failed())
	})
}

// turnedAway reports whether a status says that the request was not acted on,
// and that the same request may succeed later.
func turnedAway(status int) bool {
	switch status {
	case http.StatusUnauthorized, http.StatusForbidden, http.StatusRequestTimeout, http.StatusTooEarly, http.StatusTooManyRequests:
		return true
	}
	return false
}

func (e *External[Tx]) first(c *call, next http.Handler) (response *Response, err error) {
	g, owner := e.gate, rand.Text()
	g.inFlight.Store(c.id, owner)
	this := &attempt{store: g.store, key: c.key, owner: owner, outer: attemptOf(c.request)}
	var claimed bool
	ctx := context.WithValue(context.WithoutCancel(c.request.Context()), attemptKey{}, this)
	err = g.store.Update(ctx, c.id, false, func(_ Tx, data []byte) (row *Row, err error) {
		if claimed = data == nil; claimed {
			return claimRow(c, owner, g.ClaimTimeout), nil
		}
		response, err = g.repeatStored(c, data)
		return nil, err
	})
	if err != nil && claimed {
		e.conclude(ctx, c, owner, &Row{}) // the claim may have been stored all the same
	}
	if err != nil || response != nil {
		return response, err
	}

	stopRenewing := e.renew(ctx, c, owner)
	final := claimRow(c, owner, 0) // stands if next panics
	defer func() {
		stopRenewing()
		if this.harmless.Load() || this.routeFailed.Load() && (response == nil || response.failed()) {
			final = &Row{}
		}
		e.conclude(ctx, c, owner, final)
	}()
	response = e.run(ctx, c, next)
	if final = g.outcome(c, response); turnedAway(response.Status) {
		final = &Row{}
	}
	return response, nil
}

func (e *External[Tx]) run(ctx context.Context, c *call, next http.Handler) *Response {
	response, fits := e.gate.run(ctx, c, next.ServeHTTP)
	switch {
	case fits:
		return response
	case turnedAway(response.Status):
		return problemf(response.Status, http.StatusText(response.Status), "The response had more than %d bytes.", e.gate.ResponseBytes)
	}
	return problemf(http.StatusInternalServerError, "Response is too large",
		"The request was carried out with status %d, but a response may have only %d bytes.", response.Status, e.gate.ResponseBytes)
}

func claimRow(c *call, owner string, timeout time.Duration) *Row {
	until := uint64(time.Now().Add(timeout).UnixMilli())
	return &Row{Data: (&record{version: recordVersion, fingerprint: c.fingerprint, claim: &claim{c.key, owner, until}}).encode()}
}

func (e *External[Tx]) renew(ctx context.Context, c *call, owner string) (stop func()) {
	ticker, stopped := time.NewTicker(e.gate.ClaimTimeout/3), make(chan struct{})
	var renewing sync.WaitGroup
	renewing.Go(func() {
		for {
			select {
			case <-ticker.C:
				if err := e.replace(ctx, c, owner, claimRow(c, owner, e.gate.ClaimTimeout)); err != nil {
					e.gate.Logger.Error("idempotency: cannot renew a claim", "path", c.key.Path, "error", err)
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

// conclude puts row in place of the owner's claim, and outwaits a short outage of
// the store. Failing that, the claim runs out and the outcome is unknown, which is safe.
func (e *External[Tx]) conclude(ctx context.Context, c *call, owner string, row *Row) {
	const retries = 10
	err := e.replace(ctx, c, owner, row)
	for i := 0; i < retries && err != nil && !errors.Is(err, errClaimGone); i++ {
		time.Sleep(e.gate.ClaimTimeout / retries)
		err = e.replace(ctx, c, owner, row)
	}
	if err != nil {
		e.gate.Logger.Error("idempotency: cannot end a claim", "path", c.key.Path, "error", err)
	}
}

// replace writes over the owner's claim, if that is still there.
func (e *External[Tx]) replace(ctx context.Context, c *call, owner string, row *Row) error {
	return e.gate.store.Update(ctx, c.id, true, func(_ Tx, data []byte) (*Row, error) {
		if rec, err := decode(data); err != nil || rec.claim == nil || rec.claim.owner != owner {
			return nil, errClaimGone
		}
		return row, nil
	})
}

// Unknown lists the keys whose handlers were interrupted.
func (e *External[Tx]) Unknown(ctx context.Context) (keys []Key, err error) {
	claims, err := e.gate.store.Claims(ctx)
	if err != nil {
		return nil, err
	}
	for _, data := range claims {
		rec, err := decode(data)
		if err != nil {
			return nil, err
		}
		if rec.claim != nil && !e.gate.alive(rec.claim) {
			keys = append(keys, rec.claim.key)
		}
	}
	return keys, nil
}

// Settle ends an unknown outcome with the response to replay from now on. Nil
// says that nothing happened, so the next request with the key runs afresh.
func (e *External[Tx]) Settle(ctx context.Context, key Key, response *Response) error {
	if response != nil && !validStatus(response.Status) {
		return fmt.Errorf("idempotency: %d is not the status of a response", response.Status)
	}
	return e.gate.store.Update(ctx, key.id(), true, func(_ Tx, data []byte) (*Row, error) {
		if data == nil {
			return nil, ErrNotUnknown
		}
		switch rec, err := decode(data); {
		case err != nil:
			return nil, err
		case rec.claim == nil || e.gate.alive(rec.claim):
			return nil, ErrNotUnknown
		case response == nil:
			return &Row{}, nil
		default:
			rec.claim, rec.response, rec.accepted = nil, *response, acceptsEncoding
			return &Row{Data: rec.encode(), Keep: e.gate.Retention}, nil
		}
	})
}
