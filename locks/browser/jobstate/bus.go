//go:build js

package jobstate

import (
	"slices"

	"github.com/hack-pad/safejs"

	"github.com/tabonce/tabonce/internal/browser/jsx"
)

// A bus is a jobs.Bus on a BroadcastChannel. It needs no mutex: WebAssembly runs
// one goroutine at a time, and nothing here waits.
type bus struct {
	name          string
	channel, post safejs.Value // undefined while closed
	subscribers   []*func([]byte)
	stopListening func()
}

// open reports false if there is no BroadcastChannel.
func (b *bus) open() bool {
	if b.channel.IsUndefined() {
		channel, err := jsx.Global("BroadcastChannel").New(b.name)
		if err != nil {
			return false
		}
		b.channel, b.post = channel, jsx.Bind(channel, "postMessage")
		b.listen()
		b.tell(nil)
	}
	return true
}

// close keeps messages from evicting a page in the back/forward cache.
func (b *bus) close() {
	if !b.channel.IsUndefined() {
		jsx.Must(b.channel.Call("close"))
		b.channel, b.post = safejs.Undefined(), safejs.Undefined()
		b.listen()
		b.tell(nil)
	}
}

// listen has messages wake Go only while someone wants them.
func (b *bus) listen() {
	switch wanted := len(b.subscribers) > 0 && !b.channel.IsUndefined(); {
	case wanted && b.stopListening == nil:
		b.stopListening = jsx.Listen(b.channel, "message", b.deliver)
	case !wanted && b.stopListening != nil:
		b.stopListening()
		b.stopListening = nil
	}
}

func (b *bus) deliver(event safejs.Value) {
	if message, ok := jsx.GoBytes(jsx.Get(event, "data")); ok {
		b.tell(message)
	}
}

func (b *bus) tell(message []byte) {
	for _, receive := range b.subscribers {
		(*receive)(message)
	}
}

func (b *bus) Publish(message []byte) {
	if !b.post.IsUndefined() {
		_, _ = b.post.Invoke(jsx.Bytes(message)) // a Bus may drop messages
	}
}

func (b *bus) Subscribe(receive func([]byte)) (stop func()) {
	b.subscribers = append(b.subscribers, &receive)
	b.listen()
	return func() {
		b.subscribers = slices.DeleteFunc(slices.Clone(b.subscribers), func(other *func([]byte)) bool { return other == &receive })
		b.listen()
	}
}
