package idempotency

import (
	"context"
	"crypto/sha256"
	"net/http"
)

// transactionKey leads to the store whose transaction a handler runs in.
type transactionKey struct{}

// Atomic runs handler in the transaction that stores its response, so its
// writes through tx happen once for each key. After a status of 400 or more, a
// panic or a crash, both are rolled back and a retry runs afresh. An External
// on the same store that passes the failure on keeps nothing either.
func Atomic[Tx any](store Store[Tx], principal Principal, handler func(w http.ResponseWriter, r *http.Request, tx Tx), opts Options) http.Handler {
	g := newGate(store, principal, opts)
	first := func(c *call) (response *Response, err error) {
		ctx := c.request.Context()
		err = store.Update(ctx, c.id, false, func(tx Tx, data []byte) (row *Row, err error) {
			if data != nil {
				response, err = g.repeatStored(c, data)
				return nil, err
			}
			var fits bool
			response, fits = g.run(context.WithValue(ctx, transactionKey{}, store), c, func(w http.ResponseWriter, r *http.Request) { handler(w, r, tx) })
			switch {
			case ctx.Err() != nil: // the handler may have stopped halfway
				return nil, ctx.Err()
			case !fits:
				response = problemf(http.StatusInternalServerError, "Response is too large", "It may have %d bytes. Nothing was done.", g.ResponseBytes)
			case !response.failed():
				row = g.outcome(c, response)
			}
			return row, nil
		})
		return response, err
	}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		outer := attemptAround(r, store)
		outer.setRouteFailed(true) // stands if handler panics
		response := g.serve(w, r, func(c *call, rec *record) (*Response, error) {
			if attemptOf(r).holds(rec) { // the key's record is taken, so this one goes beside it
				outer, c.id, rec = attemptOf(r), sha256.Sum256(c.id[:]), nil
				outer.setRouteFailed(true) // the database may be the same though the store is not
			}
			return g.answer(c, rec, first)
		})
		outer.setRouteFailed(response.failed())
	})
}
