// Package idempotency makes an HTTP handler take effect once for each Idempotency-Key,
// and replays its response to every repeat.
//
// Neither form ever repeats an effect. [Atomic] is for handlers that only write to the
// store's database: the writes and the record commit together. [External] is for
// effects elsewhere: it records a claim first, and after a crash answers "outcome
// unknown" until the application settles the matter. A response is kept only if
// something may have happened, so a refusal does not block a retry.
//
// # Repeats
//
// The header may be quoted or bare, in any script, with up to 255 characters. Keys are
// scoped by method, path and [Principal]. The path is the one that the client sent,
// whatever http.StripPrefix made of it, and %2F is not a slash.
//
// A repeat must have the first request's query, body, Content-Type, Content-Encoding,
// Content-Range and Range. A multipart boundary does not count, nor does charset=utf-8.
//
// A replay has the header "Idempotent-Replayed: true", and never Set-Cookie. Handlers
// see an Accept-Encoding of gzip at most, and a replay is decompressed for a client
// that does not accept that. Responses are held back until they are stored, so they
// cannot be streamed. After Options.Retention a key runs again, and expired records are
// deleted hourly.
//
// # The middleware's own answers
//
// These are application/problem+json:
//
//   - 400: the key is missing or malformed, or the body could not be read.
//   - 401: the Principal gave an error or no name.
//   - 406: the first request accepted the response's type or encoding, and this one
//     does not. Nothing runs again.
//   - 409: the first request is still in flight. Retry after Retry-After.
//   - 413: the body is too large.
//   - 422: the key was first used for another request.
//   - 500: the outcome is unknown, the response was too large, or the middleware is
//     mounted where it cannot work.
//   - 503: the store failed, or the Principal cannot tell. Retry with the same key.
//
// # With other middleware
//
// External may wrap a mux with guarded routes on the same store. If an Atomic route
// fails or a guard refuses the request, External does not keep that error, so code
// between the two runs again on a retry. This does not apply to a request that a
// handler makes with another path or key. An Atomic handler cannot call a guarded
// route.
//
// Outer middleware may parse a form, uploads included. If it reads the body in another
// way, it must put it back. Otherwise the answer is 500 or, if there is no
// Content-Length, the body is not compared.
//
// Put CORS outside. Inside, it would miss the middleware's own answers, and a replay
// would allow only the first origin.
//
// # Stored format
//
// A record's [ID] is the SHA-256 of principal, method, path, key and, if the path has
// %2F, its escaped form. An Atomic route inside External has a second record, under the
// SHA-256 of that id.
//
// A record starts with a version byte (2), the request's fingerprint and a status. The
// fingerprint is a SHA-256 of what a repeat must match. Numbers, strings and lists are
// encoded as in the arbiter's wire protocol.
//
// For a response, there follow a byte that says whether the first request accepted its
// type (1) and its encoding (2), a list of header names and values, and the body.
// Status 0 marks a claim, which never expires. It has principal, method, path, key, an
// id for the attempt, the Unix time in milliseconds until which its handler counts as
// alive, and the escaped path.
//
// Version 1 has neither that byte nor the escaped path, in the record or its id. Its
// fingerprint covers the query and the body, less any multipart boundary, and a repeat
// of such a record is still compared that way.
package idempotency
