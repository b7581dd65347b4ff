// Package wire defines the messages between a tab and the arbiter. docs/protocol.md
// describes the connection that carries them.
//
// A frame from a tab holds one message, and a frame from the arbiter one or more. A
// message is a type byte and then its fields. Numbers are unsigned LEB128, flags and
// codes are one byte, and a string or list is its length followed by its items. Names
// are bytes: UTF-8, or WTF-8 where a JavaScript string has lone surrogates.
//
// The flags are 1 shared, 2 ifAvailable, 4 steal, 8 held, 16 across devices and 32
// asleep. The codes are 1 busy, 2 stolen, 3 invalid, 4 limit, 5 forbidden and 6
// unsupported version.
//
// # From the tab
//
//   - 1 Hello (version, flags, scope, secret, epoch, client id, list of ids) comes
//     first. An empty secret asks for a new lease. The secret lives only in the tab's
//     memory. The client id is a label for query(), and grants nothing.
//   - 2 Request (id, flags, name, client id) asks for a lock. An empty client id means
//     the one in Hello; the frames of one page give their own.
//   - 3 Release (id, flags) releases a hold, or aborts a wait. With the held flag it is
//     ignored if the lock was stolen, so the notice of a theft cannot be lost.
//   - 4 Query (id) asks for a Snapshot.
//   - 5 Renew answers Beat.
//   - 6 Goodbye ends the lease at once.
//
// # From the arbiter
//
//   - 64 Refused (code, reason) turns the connection away. It is a message because
//     browsers hide the status of a handshake.
//   - 65 Welcome (secret, lease in milliseconds, most bytes in a name, most requests,
//     list of ids) answers Hello, and lists the requests that the lease has. The tab
//     sends nothing else before it.
//   - 66 Heard (count) says that so many frames of this connection have renewed the
//     lease. It answers Renew, and comes with other answers.
//   - 67 Granted (id, token) grants a request.
//   - 68 Ended (id, code, reason) says that a request or query was refused, or the lock
//     stolen.
//   - 69 Released (id) says that the release is stored, so every tab sees it.
//   - 70 Snapshot (id, list of flags, name and client id) answers Query. The held flag
//     marks the holders.
//   - 71 Beat is sent four times a lease. While one is unanswered, WebSocket pings take
//     its place.
//
// # Resuming
//
//  1. The tab sends Hello with the lease's secret, a higher epoch than ever before, and
//     the ids that it still wants. A Hello whose epoch is not higher was overtaken on
//     the way, and is dropped.
//  2. The arbiter releases the lease's other requests, sends Welcome, and repeats each
//     grant and theft.
//  3. The tab repeats each unanswered Release, and each Request that Welcome did not
//     list. The arbiter knows a request by its id until it is released, a stolen one
//     too, so a steal runs once.
//
// If Welcome carries another secret, the old lease has ended. Its holds are lost, also
// those whose release was never confirmed. Waiting requests queue afresh, and a steal
// that may have run fails.
//
// # Lifelines
//
// In version 2 the secret is the lifeline's 16-byte id, which the tab chooses. Hello
// has two more fields: the highest token that the tab has been granted, which later
// tokens will pass, and the id of its former lifeline, whose lease then ends. There are
// five more messages:
//
//   - 73 Members (store id, list of flags, lifeline and an empty string) precedes
//     Welcome. The held flag marks leases with requests.
//   - 74 Check (flags, lifeline) says that a tab is absent or, with the asleep flag,
//     only answers pings. It precedes a "busy" or a Snapshot that it may make wrong.
//   - 8 Gone (lifeline) is the tab's answer if that lifeline is gone. It ends an absent
//     lease.
//   - 7 Declare (as Request) says that the tab holds this lock already, from another
//     store or scope.
//   - 9 OtherStore says that another tab of the browser is on another store. The
//     arbiter logs it.
//
// A tab that reaches a new store or scope declares its holds, waits until they are
// confirmed, and notes that place on its browser's roster. It makes requests only once
// every other tab that has a place there has the same one, or is gone. A tab reports as
// gone only lifelines that are on that roster. If a lease has a lifeline that the
// browser never had, or a socket that outlives its lifeline, the browser moves to a new
// scope in the same way.
package wire
