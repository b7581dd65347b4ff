//go:build js

package browser

import (
	"encoding/hex"
	"time"

	"github.com/hack-pad/safejs"

	"github.com/tabonce/tabonce/internal/browser/jsx"
	"github.com/tabonce/tabonce/internal/browser/page"
	"github.com/tabonce/tabonce/locks"
	"github.com/tabonce/tabonce/locks/browser/internal/idb"
	"github.com/tabonce/tabonce/locks/internal/local"
)

const (
	logDatabase = "tabonce.locks"
	// watchTimeout is how long a watch lasts while its tab lives. Code that deletes every
	// database, one at a time, may have to wait that long.
	watchTimeout = 5 * time.Second
	// maxChannels bounds the channels kept open to other tabs, most of which may be gone.
	maxChannels = 64
)

// watchName names a database that a page keeps open beside its lifeline, and the
// channel on which a tab receives. A deletion that waits for that database ends
// at the moment that the page dies.
func watchName(id string) string { return "tabonce.watch." + hex.EncodeToString([]byte(id)) }

// A localProfile is the local.Browser on IndexedDB.
type localProfile struct {
	profile
	client *local.Client

	log      *idb.Log
	watched  *idb.KeepOpen
	channels map[string]safejs.Value // by lifeline
	unlisten func()
}

func openLocal(opts Options) locks.Backend {
	p := &localProfile{}
	client := local.New(p, opts.ClientID)
	p.client, p.lost, p.probed = client, client.LoseLifeline, func() {}
	page.Watch(func(from, to page.State) {
		switch {
		case to == page.Left:
			client.Suspend()
		case to == page.Leaving: // Chromium evicts a page from its cache if that page blocks another tab's Watch
			client.SuspendWhenIdle()
		case from >= page.Leaving:
			client.Resume()
		}
		client.SetFrozen(to == page.Frozen)
	})
	return client
}

func (p *localProfile) OpenLifeline(id string) {
	p.profile.OpenLifeline(id)
	lost := p.session.lost
	p.log = idb.NewLog(logDatabase, newScope, func() { go p.client.Wake() }, lost)
	p.watched = &idb.KeepOpen{Name: watchName(id), Version: 1, DelayDeletion: watchTimeout, OnReopen: func() {}, OnLoss: lost}
	p.log.OnDelete = p.watched.AllowDeletion
	// A worker opens no watch database. It is not told when its page enters the back/forward
	// cache, and would then block that database's deletion for ever.
	if !p.IsWorker() {
		p.watched.WhenOpen(func(error) {})
	}
	p.session.lifeline.WhenOpen(func(error) {})
	p.session.exchange(p.session.entry(), func(error) {})

	p.channels, p.unlisten = map[string]safejs.Value{}, func() {}
	if channel, err := jsx.Global("BroadcastChannel").New(watchName(id)); err == nil {
		stop := jsx.Listen(channel, "message", func(event safejs.Value) {
			message, _ := jsx.GoBytes(jsx.Get(event, "data"))
			p.client.Receive(message)
		})
		p.unlisten = func() {
			stop()
			_, _ = channel.Call("close")
		}
	}
}

func (p *localProfile) CloseLifeline() {
	p.profile.CloseLifeline()
	p.log.Close()
	p.watched.Close()
	p.unlisten()
	p.closeChannels()
}

func (p *localProfile) closeChannels() {
	for id, channel := range p.channels {
		_, _ = channel.Call("close")
		delete(p.channels, id)
	}
}

func (*localProfile) IsWorker() bool { return page.Now() == page.None }

func (*localProfile) Watch(id string, done func()) { idb.Remove(watchName(id), func() { go done() }) }

func (p *localProfile) Sync(w local.Write, done func(local.Tail, error)) {
	p.log.Sync(w, func(tail local.Tail, err error) { go done(tail, storageError("the locks could not be stored", err)) })
}

func (p *localProfile) Send(id string, message []byte) {
	channel, open := p.channels[id]
	if !open {
		var err error
		if channel, err = jsx.Global("BroadcastChannel").New(watchName(id)); err != nil {
			return
		}
		if len(p.channels) == maxChannels {
			p.closeChannels()
		}
		p.channels[id] = channel
	}
	_, _ = channel.Call("postMessage", jsx.Bytes(message))
}

// EvictCachedPages sends a message to the channel that the polyfill keeps open in its page.
func (*localProfile) EvictCachedPages() {
	if channel, err := jsx.Global("BroadcastChannel").New("tabonce.evict"); err == nil {
		_, _ = channel.Call("postMessage", 0)
		_, _ = channel.Call("close")
	}
}
