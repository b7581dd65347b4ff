package wire

import "errors"

// LocalPlace is the prefix of a tab's row in its browser's roster, if the tab uses the local fallback.
const LocalPlace = "local "

// ErrOtherFallback means that the roster has a live tab on the other fallback.
var ErrOtherFallback = errors.New(`the tabs of this browser differ in the setting "fallback": one has "local", and another "arbiter"`)
