// Package transient lets a back end say that a failure may pass, so that helpers
// which run until they are stopped try again.
package transient

import "errors"

type marked struct{ error }

var errMark = errors.New("transient")

func (m marked) Unwrap() error      { return m.error }
func (marked) Is(target error) bool { return target == errMark }

// Mark returns err, with the same text, as one that may pass.
func Mark(err error) error { return marked{err} }

// Is reports whether err wraps a marked error.
func Is(err error) bool { return errors.Is(err, errMark) }
