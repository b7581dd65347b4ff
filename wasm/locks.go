//go:build js

package main

import (
	"errors"

	"github.com/hack-pad/safejs"

	"github.com/tabonce/tabonce/internal/browser/jsx"
	"github.com/tabonce/tabonce/internal/browser/page"
	"github.com/tabonce/tabonce/locks"
)

// These match Flag and LockUpdate in web/src/runtime/bridge.ts.
const (
	flagShared = 1 << iota
	flagIfAvailable
	flagSteal
)

const (
	lockGranted = iota
	lockBusy
	lockEnded
	lockReleased
)

// tickets holds the plain requests that have yet to be released.
var tickets table[locks.Ticket]

// enqueue makes a plain lock request. Its arguments are acrossDevices, the name, the flags
// and perhaps a frame's client id. It uses the back end directly, which saves a goroutine.
func enqueue(id int, args []safejs.Value) {
	m, err := manager(jsx.Truthy(args[0]))
	if err != nil {
		notify(id, lockEnded, failure(err))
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
	tickets.set(id, m.Backend().Enqueue(ask, func(e locks.Event) { report(id, e) }))
}

func report(id int, e locks.Event) {
	switch e.Type {
	case locks.Granted:
		running.set(id, true)
		notify(id, lockGranted, e.Token)
	case locks.Doubted: // a plain callback cannot be stopped, and it may still hold the lock
	case locks.Ended:
		if errors.Is(e.Err, locks.ErrBusy) {
			notify(id, lockBusy)
		} else if page.Now() < page.Leaving || !running.get(id) { // as with native locks, leaving the page does not reject a held request
			notify(id, lockEnded, failure(e.Err))
		}
	case locks.Released:
		notify(id, lockReleased)
	}
}

func release(id int, _ []safejs.Value) {
	ticket := tickets.remove(id)
	if ticket == nil {
		notify(id, lockReleased)
		return
	}
	running.remove(id)
	ticket.Release()
}

// query takes acrossDevices.
func query(id int, args []safejs.Value) {
	answer := func(s locks.Snapshot, err error) {
		if err != nil {
			notify(id, failure(err))
			return
		}
		notify(id, safejs.Undefined(), flatten(s.Held), flatten(s.Pending))
	}
	m, err := manager(jsx.Truthy(args[0]))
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
