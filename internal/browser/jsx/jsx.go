//go:build js

// Package jsx holds the few things that every user of safejs here needs:
// listeners that come with their release, errors that keep their name, and
// strings and bytes that cross the boundary unchanged.
//
// It is for the browser's own objects. Users' values, whose getters can throw,
// must be converted on the JavaScript side.
package jsx

import (
	"context"

	"github.com/hack-pad/safejs"
)

// Must unwraps a result that only a bug in the caller can make an error.
func Must[T any](value T, err error) T {
	if err != nil {
		panic(Wrap(err))
	}
	return value
}

// Get follows a path of properties, and returns undefined if one on the way is missing.
func Get(v safejs.Value, path ...string) safejs.Value {
	for _, property := range path {
		if v.IsUndefined() || v.IsNull() {
			return safejs.Undefined()
		}
		v, _ = v.Get(property)
	}
	return v
}

// Global is Get from the global object.
func Global(path ...string) safejs.Value { return Get(safejs.Global(), path...) }

// TryGet reads a property whose getter may throw. Get cannot catch such an exception.
func TryGet(v safejs.Value, property any) (safejs.Value, error) {
	value, err := Global("Reflect").Call("get", v, property)
	return value, Wrap(err)
}

// Truthy reports whether JavaScript takes v for true.
func Truthy(v safejs.Value) bool {
	truthy, _ := v.Truthy()
	return truthy
}

// Bind returns a method tied to its object and first arguments. Invoking that
// is faster than Call, which decodes the method's name each time.
func Bind(object safejs.Value, method string, args ...any) safejs.Value {
	return Must(Get(object, method).Call("bind", append([]any{object}, args...)...))
}

// Func makes fn callable from JavaScript, until it is released. It must neither
// panic nor wait for JavaScript. Arguments that were left out are not in args.
func Func(fn func(args []safejs.Value) any) safejs.Func {
	return Must(safejs.FuncOf(func(_ safejs.Value, args []safejs.Value) any { return fn(args) }))
}

// Listen calls fn, which must not block, for each event of that type on target.
func Listen(target safejs.Value, event string, fn func(event safejs.Value)) (stop func()) {
	return listen(target, event, false, fn)
}

// Capture is Listen, ahead of the listeners of target's descendants.
func Capture(target safejs.Value, event string, fn func(event safejs.Value)) (stop func()) {
	return listen(target, event, true, fn)
}

func listen(target safejs.Value, event string, capture bool, fn func(safejs.Value)) (stop func()) {
	listener := Func(func(args []safejs.Value) any {
		fn(args[0])
		return nil
	})
	Must(target.Call("addEventListener", event, listener, capture))
	return func() {
		Must(target.Call("removeEventListener", event, listener, capture))
		listener.Release()
	}
}

// Then calls settled once, with the promise's value or with its reason as an
// *Error. It must not block.
func Then(promise safejs.Value, settled func(safejs.Value, error)) {
	var fulfilled, rejected safejs.Func
	settle := func(value safejs.Value, err error) any {
		fulfilled.Release()
		rejected.Release()
		settled(value, err)
		return nil
	}
	fulfilled = Func(func(args []safejs.Value) any { return settle(args[0], nil) })
	rejected = Func(func(args []safejs.Value) any { return settle(safejs.Undefined(), ErrorOf(args[0])) })
	Must(promise.Call("then", fulfilled, rejected))
}

// Await waits for a promise, or for ctx to end. It must not be called from a Func.
func Await(ctx context.Context, promise safejs.Value) (safejs.Value, error) {
	type outcome struct {
		value safejs.Value
		err   error
	}
	settled := make(chan outcome, 1)
	Then(promise, func(value safejs.Value, err error) { settled <- outcome{value, err} })
	select {
	case o := <-settled:
		return o.value, o.err
	case <-ctx.Done():
		return safejs.Undefined(), context.Cause(ctx)
	}
}
