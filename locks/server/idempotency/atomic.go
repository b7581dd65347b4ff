package idempotency

import (
	"context"
	"crypto/sha256"
	"net/http"
)

// transactionKey is the context key for the store whose transaction a handler runs in.
type transactionKey struct{}

// Atomic runs handler in the transaction that stores its response, so its
// writes through tx happen once for each key. After a status of 400 or more, a
// panic or a crash, both are rolled back and a retry runs afresh. An External
// on the same store that passes the failure on keeps nothing either.
//
// A client that hangs up rolls the transaction back too, unless the commit has begun.
// Write elsewhere what must outlast a refusal, such as a count of failed attempts.
//
// If a failed statement has ended the transaction and the handler still reports
// success, the answer is 503 and nothing is kept. On PostgreSQL any failure does that,
// and on SQLite few do. To go on after a conflict on both, use ON CONFLICT, or roll
// back to a SAVEPOINT of your own.
func Atomic[Tx any](store Store[Tx], principal Principal, handler func(w http.ResponseWriter, r *http.Request, tx Tx), opts Options) http.Handler {
	m := newMiddleware(store, principal, opts)
	runFirst := func(req *keyedRequest) (response *Response, err error) {
		ctx := req.original.Context()
		err = store.Update(ctx, req.id, false, func(tx Tx, data []byte) (row *Row, err error) {
			if data != nil {
				response, err = m.answerStored(req, data)
				return nil, err
			}
			var fits bool
			response, fits = m.run(context.WithValue(ctx, transactionKey{}, store), req, func(w http.ResponseWriter, r *http.Request) { handler(w, r, tx) })
			switch {
			case ctx.Err() != nil: // the handler may have stopped halfway
				return nil, ctx.Err()
			case !fits:
				response = problemf(http.StatusInternalServerError, "Response is too large", "It may have %d bytes. Nothing was done.", m.ResponseBytes)
			case !response.failed():
				row = m.responseRow(req, response)
			}
			return row, nil
		})
		return response, err
	}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		outer := outerAttempt(r, store)
		outer.setRouteFailed(true) // in case handler panics
		response := m.serve(w, r, func(req *keyedRequest, rec *record) (*Response, error) {
			if attemptOf(r).owns(rec) { // an outer External has claimed the key, so use a second record
				outer, req.id, rec = attemptOf(r), sha256.Sum256(req.id[:]), nil
				outer.setRouteFailed(true) // two Store values may share one database
			}
			return m.answer(req, rec, runFirst)
		})
		outer.setRouteFailed(response.failed())
	})
}
