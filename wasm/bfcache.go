//go:build js

package main

import (
	"math/rand/v2"
	"strconv"

	"github.com/tabonce/tabonce/internal/browser/jsx"
	"github.com/tabonce/tabonce/internal/browser/page"
)

// running holds the plain lock requests whose callbacks have started and not yet ended.
var running table[bool]

// A page gives up its locks when it is left, but a plain callback cannot be told
// to stop. So, as with native locks, a page that is left with one running must
// not come back from the back/forward cache.
func init() {
	page.Watch(func(from, to page.State) {
		switch {
		case running.len() == 0:
		case to == page.Left:
			evict()
		case from == page.Left:
			_, _ = jsx.Global("location").Call("reload")
		}
	})
}

// evict sends the page a message, which makes the browser discard it from the cache.
// Reloading it on return is only the last resort, since its timers would fire meanwhile.
func evict() {
	name := "tabonce.evict." + strconv.FormatUint(rand.Uint64(), 36)
	receiver, err := jsx.Global("BroadcastChannel").New(name)
	if err != nil {
		return
	}
	_ = receiver.Set("onmessage", jsx.Global("Boolean")) // any listener will do
	_, _ = jsx.Must(jsx.Global("BroadcastChannel").New(name)).Call("postMessage", 0)
}
