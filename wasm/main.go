//go:build js

// The library's WebAssembly module binds packages locks and jobs for the
// JavaScript API. It decides nothing: web/src/runtime converts users' values and
// calls their functions, and only plain numbers, strings and bytes cross over.
//
// The runtime supplies a bridge object, to which main adds its functions. The runtime
// gives each request or operation an id, and Go reports its progress under that id.
package main

import (
	"github.com/hack-pad/safejs"

	"github.com/tabonce/tabonce/internal/browser/jsx"
)

var (
	bridge     = jsx.Global("tabonceBridge")
	notifyFunc = jsx.Get(bridge, "notify")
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
	select {}
}

// export adds fn, which must not block, to the bridge.
func export(name string, fn func(id int, args []safejs.Value)) {
	f := jsx.Func(func(args []safejs.Value) any {
		fn(jsx.Must(args[0].Int()), args[1:])
		return nil
	})
	if err := bridge.Set(name, f); err != nil {
		panic(err)
	}
}

// notify reports progress to the runtime, which runs none of the user's code before it
// returns.
func notify(idAndUpdate ...any) { jsx.Must(notifyFunc.Invoke(idAndUpdate...)) }
