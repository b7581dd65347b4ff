package remote

import (
	"cmp"
	"errors"
	"fmt"
	"time"

	"github.com/tabonce/tabonce/locks"
	"github.com/tabonce/tabonce/locks/internal/wire"
)

const (
	defaultLease  = 10 * time.Second // assumed until the arbiter names its own
	answerTimeout = 3 * time.Second  // for the answer to an immediate ticket
)

var (
	errExpired = errors.New("the arbiter ended this tab's lease")
	errDoubted = fmt.Errorf("%w: the arbiter could not be reached to renew the lease", locks.ErrLost)
)

// A lease is the time for which the arbiter keeps a silent client's requests. The
// arbiter counts it from when it received a frame, and the client from when it sent
// that frame. To be on the safe side, the client starts no callback after half of
// the time, and assumes that it is cut off a fifth of the time later.
type lease struct {
	secret       string
	terms        wire.Terms
	confirmed    time.Time // when the last frame that the arbiter has confirmed was sent
	invalidSince time.Time // when the client noticed that the lease was no longer valid; zero once it is again
}

func (l *lease) length() time.Duration {
	return cmp.Or(time.Duration(l.terms.LeaseMillis)*time.Millisecond, defaultLease)
}

func (l *lease) valid() bool { return elapsed(l.confirmed) < l.length()/2 }

func (l *lease) cutOff() bool {
	return !l.invalidSince.IsZero() && elapsed(l.invalidSince) >= l.length()/5
}

// elapsed reads both clocks: the monotonic one stops while the machine sleeps,
// and the wall clock can be set back.
func elapsed(since time.Time) time.Duration {
	now := time.Now()
	return max(now.Sub(since), now.Round(0).Sub(since.Round(0)))
}

// confirm renews the lease as of the sending of this connection's nth frame.
func (c *Client) confirm(n uint64) {
	conn := c.conn
	count := n - conn.confirmed
	if count == 0 || count > uint64(len(conn.unconfirmed)) {
		return
	}
	c.lease.confirmed = conn.unconfirmed[count-1]
	conn.confirmed, conn.unconfirmed = n, conn.unconfirmed[count:]
	if conn.declaredAt != 0 && n >= conn.declaredAt {
		conn.declaredAt = 0
		c.register()
	}
	if !c.lease.valid() {
		return
	}
	delayedGrants := conn.delayedGrants
	c.lease.invalidSince, conn.delayedGrants = time.Time{}, nil
	for _, t := range delayedGrants {
		t.grant(t.token)
	}
}

// forgetRequests is for when the arbiter has no record of any ticket. Unless the lease
// was valid to the end, a hold whose release is unconfirmed may have been lost.
func (c *Client) forgetRequests(why error, valid bool) {
	for _, t := range c.tickets.InOrder() {
		switch {
		case t.phase == held, t.phase == releasing && !valid:
			t.lose(why)
		case t.phase != waiting:
			t.finish()
		default:
			t.markUnsent(why)
		}
	}
}

// startWatchdog keeps the one timer running that enforces all deadlines.
func (c *Client) startWatchdog() {
	if c.watchdog != nil || len(c.tickets) == 0 {
		return
	}
	period := min(c.lease.length(), defaultLease) / 20
	if c.lease.secret == "" {
		period = firstBackoff // the real lease may be far shorter than the default
	}
	c.watchdog = time.AfterFunc(period, c.onWatchdog)
}

func (c *Client) checkDeadlines() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.watchdog = nil
	c.checkDial()
	c.checkLease()
	c.closeUnneededLifeline()
	c.deliverAnswers()
	c.checkTickets()
	c.startWatchdog()
}

// checkLease reconnects if the lease has not been confirmed in time. The client counts as cut
// off only some time after this notices, so a tab that wakes from a long sleep gets a chance
// to resume first.
func (c *Client) checkLease() {
	if c.lease.valid() {
		return
	}
	if c.lease.invalidSince.IsZero() {
		c.lease.invalidSince = time.Now()
	}
	if c.state == Connected {
		c.redial(errNoAnswer)
	}
}

func (c *Client) checkTickets() {
	doubt := c.cfg.Browser == nil && c.lease.cutOff()
	for _, t := range c.tickets {
		switch {
		case t.phase == held && doubt:
			t.emit(locks.Event{Type: locks.Doubted, Err: errDoubted})
		case t.phase == dropping && t.released && c.state != Connected:
			t.emit(locks.Event{Type: locks.Released})
		case t.phase != waiting || !t.immediate():
		case t.overdue:
			t.fail(fmt.Errorf("%w: %w", locks.ErrUnavailable, cmp.Or(c.lastErr, errNoAnswer)))
			t.drop()
		default:
			// It fails only at the next check, since the answer is queued behind
			// this timer if the page was blocked.
			t.overdue = elapsed(t.asked) >= answerTimeout-defaultLease/20
		}
	}
}
