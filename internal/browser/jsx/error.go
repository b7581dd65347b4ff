//go:build js

package jsx

import (
	"errors"
	"syscall/js"

	"github.com/hack-pad/safejs"
)

// An Error is what JavaScript threw, or rejected a promise with.
type Error struct {
	// Name is such as "SecurityError". It is "Error" for a value without one.
	Name    string
	Message string
}

func (e *Error) Error() string {
	if e.Message == "" {
		return e.Name
	}
	return e.Name + ": " + e.Message
}

// ErrorOf describes any thrown value, be it text, undefined or a BigInt.
func ErrorOf(thrown safejs.Value) *Error {
	name := describeProperty(thrown, "name")
	if name == "" {
		return &Error{Name: "Error", Message: describe(thrown)}
	}
	return &Error{Name: name, Message: describeProperty(thrown, "message")}
}

// describeProperty avoids TryGet, which calls ErrorOf when it fails and so could recurse.
func describeProperty(v safejs.Value, property string) string {
	value, err := Global("Reflect").Call("get", v, property)
	if err != nil || value.IsUndefined() {
		return ""
	}
	return describe(value)
}

func describe(v safejs.Value) string {
	text, err := Global("String").Invoke(v)
	if err != nil {
		return "a value that cannot be shown"
	}
	return GoString(text)
}

// Wrap turns an exception that safejs caught into an *Error, whose Error method
// cannot panic. Any other error, and nil, comes back as it is.
func Wrap(err error) error {
	if thrown, ok := errors.AsType[js.Error](err); ok {
		return ErrorOf(safejs.Safe(thrown.Value))
	}
	return err
}

// ErrorName returns the name of the *Error in err's chain, or "".
func ErrorName(err error) string {
	if e, ok := errors.AsType[*Error](err); ok {
		return e.Name
	}
	return ""
}
