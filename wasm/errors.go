//go:build js

package main

import (
	"errors"

	"github.com/tabonce/tabonce/internal/jsx"
	"github.com/tabonce/tabonce/locks"
	"github.com/tabonce/tabonce/locks/remote"
)

// errorNames are part of the JavaScript API. The first match wins.
var errorNames = []struct {
	err  error
	name string
}{
	{locks.ErrStolen, "LockStolenError"},
	{locks.ErrLost, "LockLostError"},
	{locks.ErrInvalid, "NotSupportedError"},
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
