package idempotency

import "net/http"

// Atomic runs handler in the transaction that stores its response, so its
// writes through tx happen once for each key. After a status of 500 or more, a
// panic or a crash, both are rolled back and a retry runs afresh.
func Atomic[Tx any](store Store[Tx], principal Principal, handler func(w http.ResponseWriter, r *http.Request, tx Tx), opts Options) http.Handler {
	g := newGate(store, principal, opts)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		g.serve(w, r, func(c *call) (response *Response, err error) {
			err = store.Update(r.Context(), c.id, false, func(tx Tx, data []byte) (row *Row, err error) {
				if data != nil {
					response, err = g.repeat(c, data)
					return nil, err
				}
				rec := newRecorder(g.ResponseBytes)
				handler(rec, r, tx)
				var fits bool
				switch response, fits = rec.finish(); {
				case r.Context().Err() != nil: // the handler may have stopped halfway
					return nil, r.Context().Err()
				case !fits:
					response = problemf(http.StatusInternalServerError, "Response is too large", "It may have %d bytes. Nothing was done.", g.ResponseBytes)
				case response.Status < http.StatusInternalServerError:
					row = g.outcome(c.fingerprint, response)
				}
				return row, nil
			})
			return response, err
		})
	})
}
