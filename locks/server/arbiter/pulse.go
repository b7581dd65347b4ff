package arbiter

import (
	"context"
	"time"

	"github.com/tabonce/tabonce/locks/internal/wire"
)

var beatMessage = wire.Append(nil, &wire.Message{Type: wire.Beat})

// A pulse is a conn's heartbeat. The arbiter drives it because a hidden tab's
// timers are throttled. A running page answers each Beat; for one that is
// blocked or frozen, the browser still answers protocol pings.
type pulse struct {
	timer     *time.Timer
	beat      time.Time // when the Beat that awaits an answer was sent
	roundTrip time.Duration
	stopped   bool
}

func (p *pulse) spoke(renewed bool) {
	if renewed && !p.beat.IsZero() {
		p.measure(p.beat)
	}
	p.beat = time.Time{}
}

// measure keeps the fastest round trip: slower ones include waiting for a CPU.
func (p *pulse) measure(sent time.Time) {
	if took := time.Since(sent); p.roundTrip == 0 || took < p.roundTrip {
		p.roundTrip = took
	}
}

func (c *conn) startPulse() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.pulse.timer = time.AfterFunc(c.arbiter.cfg.heartbeat(), c.throb)
	go c.ping() // for the round trip
}

func (c *conn) stopPulse() (roundTrip time.Duration) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.pulse.stopped = true
	c.pulse.timer.Stop()
	return c.pulse.roundTrip
}

func (c *conn) throb() {
	c.mu.Lock()
	if !c.pulse.stopped {
		c.pulse.timer.Reset(c.arbiter.cfg.heartbeat())
	}
	c.mu.Unlock()
	if !c.beat() && c.ping() {
		c.submit(func(s *scope) { s.pong(c) })
	}
}

// beat asks the page for a sign of life, unless it owes one already.
func (c *conn) beat() (asked bool) {
	c.mu.Lock()
	asked = c.pulse.beat.IsZero()
	if asked {
		c.pulse.beat = time.Now()
	}
	c.mu.Unlock()
	if asked {
		c.send(beatMessage)
	}
	return asked
}

// ping waits for the browser's pong, and drops a connection that gives none or
// does not even take the ping.
func (c *conn) ping() (answered bool) {
	ctx, cancel := context.WithTimeout(context.Background(), c.arbiter.cfg.Lease)
	defer cancel()
	sent := time.Now()
	if err := c.ws.Ping(ctx); err != nil {
		_ = c.ws.CloseNow()
		return false
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.pulse.measure(sent)
	return true
}
