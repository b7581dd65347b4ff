package remote

import "time"

// StopTimers does to the client what freezing a page does. On the thaw, every
// timer is overdue.
func (c *Client) StopTimers() (thaw func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	var stopped []*time.Timer
	for _, timer := range []*time.Timer{c.watchdog, c.retry} {
		if timer != nil && timer.Stop() {
			stopped = append(stopped, timer)
		}
	}
	return func() {
		for _, timer := range stopped {
			timer.Reset(0)
		}
	}
}

// Tickets counts the requests and queries that the client still keeps.
func (c *Client) Tickets() int {
	c.mu.Lock()
	defer c.mu.Unlock()
	return len(c.tickets)
}
