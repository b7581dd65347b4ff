//go:build js

// The library's WebAssembly module binds packages locks and jobs for the
// JavaScript API. It decides nothing: web/src/runtime converts users' values and
// calls their functions, and only plain numbers, strings and bytes cross over.
//
// The runtime supplies a bridge object, to which main adds its functions. The runtime
// gives each request or operation an id, and Go reports its progress under that id.
package main

import (
	"runtime"

	"github.com/hack-pad/safejs"

	"github.com/tabonce/tabonce/internal/browser/jsx"
)

var (
	bridge          = jsx.Global("tabonceBridge")
	notifyFunc      = jsx.Get(bridge, "notify")
	notifyBytesFunc = jsx.Get(bridge, "notifyBytes")
)

func main() {
	export("enqueue", enqueue)
	export("release", release)
	export("query", query)
	export("start", start)
	export("finishRun", finishRun)
	export("cancel", cancel)
	export("connect", connect)
	export("post", post)
	setOnBridge("reserve", jsx.Func(reserve))
	setOnBridge("inboxAddress", addressOf(inbox))
	setOnBridge("inboxSize", len(inbox))
	select {}
}

// export adds fn, which must not block, to the bridge.
func export(name string, fn func(id int, args []safejs.Value)) {
	setOnBridge(name, jsx.Func(func(args []safejs.Value) any {
		fn(jsx.Must(args[0].Int()), args[1:])
		return nil
	}))
}

func setOnBridge(name string, value any) {
	if err := bridge.Set(name, value); err != nil {
		panic(err)
	}
}

// notify reports progress to the runtime, which runs none of the user's code before it
// returns.
func notify(idAndUpdate ...any) { jsx.Must(notifyFunc.Invoke(idAndUpdate...)) }

// heapEscape is assigned the bytes that notifyBytes passes. That makes the compiler put
// them on the heap, where they never move, and not on a stack, which can.
var heapEscape []byte //nolint:unused // only assigned

// notifyBytes is notify with bytes, or nil, ahead of the other details. The runtime
// reads them from Go's memory before it returns.
func notifyBytes(id, update int, data []byte, details ...any) {
	size := len(data)
	if data == nil {
		size = -1
	}
	heapEscape = data
	jsx.Must(notifyBytesFunc.Invoke(append([]any{id, update, addressOf(data), size}, details...)...))
	runtime.KeepAlive(data)
	heapEscape = nil
}
