//go:build js

package main

import (
	"errors"

	"github.com/hack-pad/safejs"

	"github.com/tabonce/tabonce/internal/browser/jsx"
	"github.com/tabonce/tabonce/internal/browser/page"
	"github.com/tabonce/tabonce/locks"
)

// These match Flag and LockNews in web/src/runtime/bridge.ts.
const (
	flagShared = 1 << iota
	flagIfAvailable
	flagSteal
)

const (
	newsGranted = iota
	newsBusy
	newsEnded
	newsReleased
)

// tickets holds the plain requests that have yet to be released.
var tickets = map[int]locks.Ticket{}

// enqueue takes acrossDevices, name, flags and perhaps a frame's client id. It
// drives the back end itself, since a plain request has no use for a goroutine.
func enqueue(id int, args []safejs.Value) {
	m, err := manager(args[0])
	if err != nil {
		tell(id, newsEnded, failure(err))
		return
	}
	flags := jsx.Must(args[2].Int())
	ask := locks.Ask{Name: jsx.GoString(args[1])}
	ask.IfAvailable, ask.Steal = flags&flagIfAvailable != 0, flags&flagSteal != 0
	if flags&flagShared != 0 {
		ask.Mode = locks.Shared
	}
	if !args[3].IsUndefined() {
		ask.ClientID = jsx.GoString(args[3])
	}
	tickets[id] = m.Backend().Enqueue(ask, func(e locks.Event) { report(id, e) })
}

func report(id int, e locks.Event) {
	switch e.Type {
	case locks.Granted:
		running[id] = true
		tell(id, newsGranted, e.Token)
	case locks.Doubted: // a plain callback cannot be stopped, and its lock may well be good
	case locks.Ended:
		if errors.Is(e.Err, locks.ErrBusy) {
			tell(id, newsBusy)
		} else if page.Now() < page.Leaving || !running[id] { // leaving a page rejects none of its native holds
			tell(id, newsEnded, failure(e.Err))
		}
	case locks.Released:
		tell(id, newsReleased)
	}
}

func release(id int, _ []safejs.Value) {
	ticket, ok := tickets[id]
	if !ok {
		tell(id, newsReleased)
		return
	}
	delete(tickets, id)
	delete(running, id)
	ticket.Release()
}

// query takes acrossDevices.
func query(id int, args []safejs.Value) {
	answer := func(s locks.Snapshot, err error) {
		if err != nil {
			tell(id, failure(err))
			return
		}
		tell(id, safejs.Undefined(), flatten(s.Held), flatten(s.Pending))
	}
	m, err := manager(args[0])
	if err != nil {
		answer(locks.Snapshot{}, err)
		return
	}
	m.Backend().Query(answer)
}

func flatten(infos []locks.Info) []any {
	flat := make([]any, 0, 3*len(infos))
	for _, info := range infos {
		flat = append(flat, jsx.String(info.ClientID), info.Mode.String(), jsx.String(info.Name))
	}
	return flat
}
