package js

import (
	"errors"
	"runtime"
)

// Try calls fn, which must not block, and returns its panic or exception as an error.
func Try(fn func()) error {
	returned, panicked := runtime.Try(fn)
	if returned {
		return nil
	}
	switch panicked := panicked.(type) {
	case Error:
		return thrownError{panicked}
	case error:
		return panicked
	case string:
		return errors.New(panicked)
	default:
		return thrownError{Error{jsGo.Get("thrown")}}
	}
}

// A thrownError is wrapped, as safejs wraps it: go-indexeddb treats a bare Error differently.
type thrownError struct{ error }

func (e thrownError) Unwrap() error { return e.error }
