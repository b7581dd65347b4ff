package runtime

import (
	"internal/task"
	_ "unsafe" // for linkname
)

// TinyGo declares its own without the result that syscall/js gives it.
var eventHandler func() bool

//go:linkname setEventHandler syscall/js.setEventHandler
func setEventHandler(fn func() bool) { eventHandler = fn }

// The handler goes ahead of goroutines that are ready, as it does in Go. There is
// one slot for the event, and they could call JavaScript that fills it again.
//
//export resume
func resume() {
	ready := runqueue
	runqueue = task.Queue{}
	go func() { eventHandler() }()
	if !ready.Empty() {
		runqueue.Append(&ready)
	}
	scheduler(false)
}
