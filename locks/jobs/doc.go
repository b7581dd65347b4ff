// Package jobs does a job once among the tabs of a browser.
//
// A Runner comes from jobstate.NewRunner in a page or worker. Its helpers block, so
// call them from a goroutine and never from a JavaScript callback. Values are bytes:
// package typed stores your own types, and a job that returns JSON can share its key
// with JavaScript tabs.
//
// # What is guaranteed
//
// The decision to run is checked inside the job's lock, which is held until the job
// returns. A failed job leaves no marker, and a failed read is never taken for "not
// done". A job that succeeded is recorded unless a later attempt has claimed the
// record, even if it timed out, its caller's context ended, or its lock was stolen or
// lost. If the store fails, that write is tried again for 10 seconds.
//
// A tab can still die between its work and its marker, and the next one then works
// again. Send Attempt.IdempotencyKey with whatever must not happen twice.
//
// # Keys
//
// A job's key is also the name of its lock. It must be valid Unicode, not empty, and
// not start with "-". WebKit's native locks take up to 1,024 characters, and the
// arbiter by default 4 KiB. [Key] builds one from parts.
//
// Get, Set, Expire, Clear, Forget and Enqueue take no lock, and one tab's calls of them
// take effect in order. What a tab calls after its own Clear or Forget comes after that,
// even if it does not wait.
//
// # Errors
//
// A job's own error comes back as it is, even a locks.ErrBusy. If the job's context had
// ended, the error is wrapped together with the cause. A panic comes back as a
// [*PanicError].
//
// Lead, Poll, Watch, Serve and Drain outlast any failure of the store or the lock that
// can pass, a limit of the arbiter included. Each failure is a [Failed] event, and the
// next try follows after a pause that doubles from 0.1 to 30 seconds. A bad call ends
// them, and so does a permanent failure: a refusal by the arbiter, an arbiter that is
// not mounted, a name that is too long, [ErrStorageDenied] or [ErrNewerFormat].
//
// # Two helpers on one key
//
// A leader keeps its lock until it is stopped. IfFree finds that lock busy, and another
// Lead or Poll follows. A Once or Refresh that needs a value does not queue behind it:
//
//   - If Poll leads, it polls at once in place of the caller's job. The caller gets
//     that value, or [ErrPollFailed]. With IfAvailable, Refresh asks for the poll but
//     does not wait for it.
//   - If Lead, Serve or Drain leads, the call fails with locks.ErrInvalid.
//
// Without a [Bus] the leader cannot be asked, so the call waits for the next scheduled
// poll, or for Lead to end.
//
// # Across devices
//
// On a manager opened with AcrossDevices, Lead and IfFree work, and their Lock has the
// fencing token. The other helpers rest on one browser's storage, and fail with
// locks.ErrInvalid. Events come only from this browser's tabs on that kind of manager.
//
// # In your tests
//
// Give [New] a tab of lockstest.NewMemory for each pretend tab, and one [MemoryStore]
// and [MemoryBus] for all. These work under testing/synctest. [Runner.SetPageState]
// plays a tab that is hidden or frozen.
//
// # Stored format
//
// In a browser the [Store] is the IndexedDB object store "records", whose values are
// Uint8Arrays. Each but a value or an item starts with its version, a byte. Numbers are
// unsigned LEB128, and times are Unix milliseconds. The keys are:
//
//   - "value/KEY": the job's bytes.
//   - "record/KEY": version 1 has the eight fields below. Version 2 adds the ninth, and
//     is written only while that is not 0.
//   - "queue/NAME": version 1, two random numbers, the numbers of the first item and of
//     the next, and the attempts at the first. An empty outbox has no such key.
//   - "item/NAME", U+0000 and the item's number: the item's bytes.
//   - "removals": version 1, and then for each Clear and Forget, newest first, a
//     growing number, the time, the length and 64-bit FNV-1a hash of the prefix or key,
//     and a byte that is 1 for Forget.
//   - "sweep": version 1, and the last key that was checked for expiry.
//
// The fields of a record are:
//
//  1. The number of the last attempt.
//  2. The claim, which counts attempts from a random start. It fences a holder even
//     when Forget or a wipe has restarted the first field.
//  3. The claim that stored the value, or 0 if there is none.
//  4. The length of the value.
//  5. When the value was stored.
//  6. When it expires, or 0 for never.
//  7. When a poll last finished.
//  8. When the present holder first claimed, or decided to take over.
//  9. After Expire, the first attempt whose value will be fresh.
//
// A message on the Bus starts with a byte for its format: 1 for an event, 2 for a hint
// between helpers, and 3 for a service's frames. A tab ignores a format that it does
// not know. Several events may follow one another in one message.
package jobs
