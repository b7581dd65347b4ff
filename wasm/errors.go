//go:build js

package main

import (
	"errors"
	"fmt"

	"github.com/tabonce/tabonce/internal/browser/jsx"
	"github.com/tabonce/tabonce/locks"
	"github.com/tabonce/tabonce/locks/jobs"
	"github.com/tabonce/tabonce/locks/remote"
)

var (
	errSignal      = errors.New("the caller's signal aborted")
	errItemNotJSON = fmt.Errorf("%w: it is not JSON", jobs.ErrUndeliverable)
	errThrown      = errors.New("the job threw")
)

// A thrownError is the text of what a job threw. The runtime keeps the thrown value
// itself.
type thrownError string

func (e thrownError) Error() string { return string(e) }

func (thrownError) Is(target error) bool { return target == errThrown }

// errorNames are part of the JavaScript API. The first match wins. For "thrown"
// and "signal" the runtime rejects with the user's own value.
var errorNames = []struct {
	err  error
	name string
}{
	{locks.ErrStolen, "LockStolenError"},
	{locks.ErrLost, "LockLostError"},
	{jobs.ErrRunTimeout, "RunTimeoutError"},
	{jobs.ErrSuperseded, "SupersededError"},
	{errThrown, "thrown"},
	{errSignal, "signal"},
	{jobs.ErrWaitTimeout, "WaitTimeoutError"},
	{jobs.ErrPollFailed, "PollFailedError"},
	{jobs.ErrNewerFormat, "VersionError"},
	{jobs.ErrCorrupt, "DataError"},
	{jobs.ErrLeaderLost, "LeaderLostError"},
	{jobs.ErrStorageFull, "QuotaExceededError"},
	{jobs.ErrStorageBlocked, "StorageBlockedError"},
	{jobs.ErrStorage, "StorageError"},
	{locks.ErrInvalid, "NotSupportedError"},
	{locks.ErrDeadlock, "NotSupportedError"},
	{locks.ErrLimit, "LimitError"},
	{remote.ErrRefused, "NotAllowedError"},
	{locks.ErrUnavailable, "UnavailableError"},
}

// failure describes err for the runtime, which makes a DOMException of it.
func failure(err error) map[string]any {
	return map[string]any{"name": errorName(err), "message": jsx.String(err.Error())}
}

func errorName(err error) string {
	if name := jsx.ErrorName(err); name == "SecurityError" {
		return name
	}
	for _, known := range errorNames {
		if errors.Is(err, known.err) {
			return known.name
		}
	}
	return "UnknownError"
}
