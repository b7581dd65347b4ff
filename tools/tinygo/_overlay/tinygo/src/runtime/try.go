package runtime

import (
	"internal/task"
	"unsafe"
)

// TinyGo has no recover on WebAssembly, and safejs needs one to turn exceptions
// into errors. So its calls run below a try block in JavaScript, and a panic gets
// there by a trap. Deferred calls are skipped on the way, and syscall/js has none.

var lastPanic any

// callInTry calls attempt by way of JavaScript, and reports whether it returned.
//
//go:wasmimport gojs runtime.try
//go:noescape
func callInTry(fn unsafe.Pointer) bool

//export attempt
func attempt(fn *func()) { (*fn)() }

// Try calls fn, which must not block. If that does not return, Try gives the
// value of its panic, or nil if it was JavaScript that threw.
//
// A trap leaves the stack pointer where it was. Leaving this frame puts it right.
//
//go:noinline
func Try(fn func()) (returned bool, panicked any) {
	t := task.Current()
	outer := t.DeferFrame // otherwise unused on WebAssembly
	t.DeferFrame = unsafe.Pointer(t)
	returned = callInTry(unsafe.Pointer(&fn))
	t.DeferFrame = outer
	panicked, lastPanic = lastPanic, nil
	return returned, panicked
}

func _panic(value any) {
	if t := task.Current(); t != nil && t.DeferFrame != nil {
		lastPanic = value
		trap()
	}
	printstring("panic: ")
	switch value := value.(type) {
	case string:
		printstring(value)
	case error:
		printstring(value.Error())
	}
	printnl()
	trap()
}
