package arbiter

import (
	"context"
	"time"

	"github.com/tabonce/tabonce/locks/internal/wire"
)

var beatMessage = wire.Append(nil, &wire.Message{Type: wire.Beat})

// The arbiter drives the heartbeat because a hidden tab's timers are throttled.
// A running page answers each Beat; for one that is blocked or frozen, the
// browser still answers protocol pings.
type heartbeat struct {
	timer               *time.Timer
	unanswered, stopped bool
}

func (c *conn) startHeartbeat() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.heartbeat.timer = time.AfterFunc(c.arbiter.cfg.heartbeat(), c.tick)
}

func (c *conn) stopHeartbeat() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.heartbeat.stopped = true
	c.heartbeat.timer.Stop()
}

func (c *conn) tick() {
	c.mu.Lock()
	if !c.heartbeat.stopped {
		c.heartbeat.timer.Reset(c.arbiter.cfg.heartbeat())
	}
	c.mu.Unlock()
	if !c.beat() {
		c.ping()
	}
}

// beat sends a Beat for the page to answer, unless the last one is unanswered.
func (c *conn) beat() (asked bool) {
	c.mu.Lock()
	asked, c.heartbeat.unanswered = !c.heartbeat.unanswered, true
	c.mu.Unlock()
	if asked {
		c.send(beatMessage)
	}
	return asked
}

// ping waits for the browser's pong, and drops a connection that gives none.
func (c *conn) ping() {
	ctx, cancel := context.WithTimeout(context.Background(), c.arbiter.cfg.Lease)
	defer cancel()
	if err := c.ws.Ping(ctx); err != nil {
		_ = c.ws.CloseNow()
		return
	}
	c.submit(func(s *scope) { s.pong(c) })
}
