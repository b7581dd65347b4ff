package runtime

import "unsafe"

// Go promises that no earlier time comes out of a timer's channel after Stop or Reset.
//
//go:linkname stopTimer time.stopTimer
func stopTimer(t *timeTimer) (pending bool) {
	type time struct {
		wall, ext uint64
		loc       unsafe.Pointer
	}
	select {
	case <-*(*chan time)(unsafe.Pointer(&t.c)):
		pending = true
	default:
	}
	return removeTimer(&t.timer) != nil || pending
}

//go:linkname resetTimer time.resetTimer
func resetTimer(t *timeTimer, when, period int64) (pending bool) {
	pending = stopTimer(t)
	t.when, t.period = when, period
	addTimer(&timerNode{timer: &t.timer, callback: timerCallback})
	return pending
}

// A ticker skips the ticks that it missed while the page was frozen.
func reAddTimer(node *timerNode) {
	t := node.timer
	t.when += t.period * (1 + (nanotime()-t.when)/t.period)
	addTimer(node)
}
