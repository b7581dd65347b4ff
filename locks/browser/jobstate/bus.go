//go:build js

package jobstate

import (
	"sync"

	"github.com/hack-pad/safejs"

	"github.com/tabonce/tabonce/internal/browser/jsx"
	"github.com/tabonce/tabonce/locks/internal/burst"
	"github.com/tabonce/tabonce/locks/internal/subscribers"
)

// A bus is a jobs.Bus on a BroadcastChannel.
type bus struct {
	burst.Joiner
	name        string
	subscribers subscribers.List[func([]byte)]

	mu            sync.Mutex
	channel, post safejs.Value // undefined while closed
	stopListening func()
}

func newBus(name string) *bus {
	b := &bus{name: name}
	b.Send = b.send
	return b
}

// open reports false if there is no BroadcastChannel.
func (b *bus) open() bool {
	b.mu.Lock()
	if !b.channel.IsUndefined() {
		b.mu.Unlock()
		return true
	}
	channel, err := jsx.Global("BroadcastChannel").New(b.name)
	if err == nil {
		b.channel, b.post = channel, jsx.Bind(channel, "postMessage")
	}
	b.mu.Unlock()
	b.updateListener()
	b.deliver(nil)
	return err == nil
}

// close is called when the page is left, because a message would evict it from the back/forward cache.
func (b *bus) close() {
	b.mu.Lock()
	channel := b.channel
	b.channel, b.post = safejs.Undefined(), safejs.Undefined()
	b.mu.Unlock()
	if !channel.IsUndefined() {
		jsx.Must(channel.Call("close"))
		b.updateListener()
		b.deliver(nil)
	}
}

// updateListener listens only while there are subscribers, so that other messages do not wake Go.
func (b *bus) updateListener() {
	b.mu.Lock()
	defer b.mu.Unlock()
	switch wanted := len(b.subscribers.All()) > 0 && !b.channel.IsUndefined(); {
	case wanted && b.stopListening == nil:
		b.stopListening = jsx.Listen(b.channel, "message", b.onMessage)
	case !wanted && b.stopListening != nil:
		b.stopListening()
		b.stopListening = nil
	}
}

func (b *bus) onMessage(event safejs.Value) {
	if message, ok := jsx.GoBytes(jsx.Get(event, "data")); ok {
		b.deliver(message)
	}
}

func (b *bus) deliver(message []byte) {
	for _, receive := range b.subscribers.All() {
		(*receive)(message)
	}
}

func (b *bus) send(message []byte) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if !b.post.IsUndefined() {
		_, _ = b.post.Invoke(jsx.Bytes(message)) // a Bus may drop messages
	}
}

func (b *bus) Subscribe(receive func([]byte)) (stop func()) {
	remove := b.subscribers.Add(receive)
	b.updateListener()
	return func() {
		remove()
		b.updateListener()
	}
}
