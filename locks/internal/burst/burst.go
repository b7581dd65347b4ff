// Package burst joins messages that come in a flood. A broadcast costs a browser more
// than a short job does, and wakes every other tab.
package burst

import (
	"sync"
	"time"
)

const (
	// Up to maxSingle messages in each window are sent at once, so that only a flood is delayed.
	maxSingle = 32
	window    = 100 * time.Millisecond

	maxDelay = 10 * time.Millisecond
	maxSize  = 16 << 10
)

// A Joiner sends messages in order. It is safe for concurrent use.
type Joiner struct {
	// Send must neither block nor use the Joiner.
	Send func(message []byte)

	mu          sync.Mutex
	windowStart time.Time
	count       int
	pending     []byte
}

// Publish sends message at once and by itself, after any that are pending.
func (j *Joiner) Publish(message []byte) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.sendPending()
	j.Send(message)
}

// PublishJoinable is like Publish, but in a flood it delays message for a moment, and
// appends those that follow to it.
func (j *Joiner) PublishJoinable(message []byte) {
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.pending == nil {
		if now := time.Now(); now.Sub(j.windowStart) >= window {
			j.windowStart, j.count = now, 0
		}
		if j.count++; j.count <= maxSingle {
			j.Send(message)
			return
		}
		time.AfterFunc(maxDelay, j.Flush)
	}
	if j.pending = append(j.pending, message...); len(j.pending) >= maxSize {
		j.sendPending()
	}
}

// Flush sends what is pending.
func (j *Joiner) Flush() {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.sendPending()
}

func (j *Joiner) sendPending() {
	if j.pending != nil {
		j.Send(j.pending)
		j.pending = nil
	}
}
