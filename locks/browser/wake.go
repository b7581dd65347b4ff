//go:build js

package browser

import (
	"sync/atomic"

	"github.com/hack-pad/safejs"

	"github.com/tabonce/tabonce/internal/browser/jsx"
	"github.com/tabonce/tabonce/internal/browser/page"
)

const wakeChannel = "tabonce.wake"

// whenAwake wraps fn to run from a MessageChannel message, which is delayed in a frozen page
// but not in a throttled one. A frozen page still gets BroadcastChannel messages but none from
// its socket, so a check that ran then would take the socket for dead.
func whenAwake(fn func()) (schedule func()) {
	var scheduled atomic.Bool
	channel := jsx.Must(jsx.Global("MessageChannel").New())
	jsx.Listen(jsx.Get(channel, "port1"), "message", func(safejs.Value) {
		scheduled.Store(false)
		fn()
	})
	jsx.Must(jsx.Get(channel, "port1").Call("start"))
	post := jsx.Bind(jsx.Get(channel, "port2"), "postMessage", nil)
	return func() {
		if scheduled.CompareAndSwap(false, true) {
			jsx.Must(post.Invoke())
		}
	}
}

// joinWakeChannel returns a function that makes the origin's other tabs and workers
// call their wake. It is a hint: locks work without it, though more slowly.
func joinWakeChannel(wake func()) (wakeOthers func()) {
	var channel safejs.Value
	woken := jsx.Func(func([]safejs.Value) any {
		wake()
		return nil
	})
	open := func() {
		if opened, err := jsx.Global("BroadcastChannel").New(wakeChannel); err == nil {
			_ = opened.Set("onmessage", woken)
			channel = opened
		}
	}
	open()
	// A page that has been left holds nothing, and a message would evict it for no gain.
	onLeaving(func() {
		if !channel.IsUndefined() {
			_, _ = channel.Call("close")
			channel = safejs.Undefined()
		}
	}, open)
	return func() {
		if !channel.IsUndefined() {
			_, _ = channel.Call("postMessage", nil)
		}
	}
}

// onLeaving calls left when the page has been left, and back when it returns
// from the back/forward cache.
func onLeaving(left, back func()) {
	page.Watch(func(from, to page.State) {
		if to == page.Left {
			left()
		} else if from == page.Left {
			back()
		}
	})
}
