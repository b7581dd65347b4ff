//go:build js

package browser

import (
	"context"
	"sync/atomic"

	"github.com/hack-pad/safejs"

	"github.com/tabonce/tabonce/internal/jsx"
	"github.com/tabonce/tabonce/locks/browser/internal/idb"
)

const nudgeName = "tabonce.nudge"

// siblings is the line to the origin's other tabs and workers. It carries hints
// only: locks work without it, though they may be slower to move.
//
// A worker is not told that its page went into the back/forward cache, where its
// socket lives on and so keeps its locks. So each worker keeps an empty database
// open, and a nudge deletes that: Chromium evicts the page to let it happen.
type siblings struct {
	channel  safejs.Value // undefined while the page is hidden, or if there is none
	tripwire idb.DB
	tripping atomic.Bool
}

// join has nudges from others call wake.
func (s *siblings) join(wake func()) {
	woken := jsx.Func(func([]safejs.Value) any {
		wake()
		return nil
	})
	listen := func() {
		if !s.channel.IsUndefined() {
			return
		}
		if channel, err := jsx.Global("BroadcastChannel").New(nudgeName); err == nil {
			_ = channel.Set("onmessage", woken)
			s.channel = channel
		}
	}
	listen()
	// A hidden page holds nothing, and a message would evict it for no gain.
	onPageTransition(func() {
		_, _ = s.channel.Call("close")
		s.channel = safejs.Undefined()
	}, listen)

	s.tripwire.Name, s.tripwire.Version = nudgeName, 1
	if inWorker() {
		s.tripwire.OnClose = func() { go s.tripwire.Open(context.Background()) } //nolint:errcheck // a hint only
		s.tripwire.OnClose()
	}
}

func (s *siblings) nudge() {
	_, _ = s.channel.Call("postMessage", nil)
	// A busy worker holds up the deletion, and more must not pile up behind it.
	if s.tripping.CompareAndSwap(false, true) {
		go func() {
			defer s.tripping.Store(false)
			_ = s.tripwire.Delete()
		}()
	}
}
