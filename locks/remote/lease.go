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
	usualLease = 10 * time.Second // assumed until the arbiter names its own
	patience   = 3 * time.Second  // for the answer to a prompt ticket
)

var (
	errExpired = errors.New("the arbiter ended this tab's lease")
	errDoubted = fmt.Errorf("%w: the arbiter could not be reached to renew the lease", locks.ErrLost)
)

// A lease is what the client knows of its session with the arbiter. The arbiter
// counts a full length from when it heard a frame. The client counts from when
// it sent that frame, starts no callback after half a length, and takes itself
// for cut off a fifth of a length later.
type lease struct {
	secret    string
	terms     wire.Terms
	confirmed time.Time // when the last frame that was heard had been sent
	suspected time.Time // when the client noticed that to be too long ago
}

func (l *lease) length() time.Duration {
	return cmp.Or(time.Duration(l.terms.LeaseMillis)*time.Millisecond, usualLease)
}

func (l *lease) fresh() bool { return elapsed(l.confirmed) < l.length()/2 }

func (l *lease) cutOff() bool { return !l.suspected.IsZero() && elapsed(l.suspected) >= l.length()/5 }

// elapsed reads both clocks: the monotonic one stops while the machine sleeps,
// and the wall clock can be set back.
func elapsed(since time.Time) time.Duration {
	now := time.Now()
	return max(now.Sub(since), now.Round(0).Sub(since.Round(0)))
}

// confirm renews the lease as of the sending of this connection's nth frame.
func (c *Client) confirm(n uint64) {
	l := c.link
	news := n - l.heard
	if news == 0 || news > uint64(len(l.unheard)) {
		return
	}
	c.lease.confirmed = l.unheard[news-1]
	l.heard, l.unheard = n, l.unheard[news:]
	if l.declared != 0 && n >= l.declared {
		l.declared = 0
		c.register()
	}
	if !c.lease.fresh() {
		return
	}
	withheld := l.withheld
	c.lease.suspected, l.withheld = time.Time{}, nil
	for _, t := range withheld {
		t.grant(t.token)
	}
}

// forfeit accepts that the arbiter has no record of any ticket. Unless the lease
// was good to the end, a hold whose release is unconfirmed may have been lost.
func (c *Client) forfeit(why error, good bool) {
	for _, t := range c.inOrder() {
		switch {
		case t.phase == held, t.phase == releasing && !good:
			t.lose(why)
		case t.phase != waiting:
			t.finish()
		default:
			t.unlist(why)
		}
	}
}

// watch keeps the one timer running that enforces all deadlines.
func (c *Client) watch() {
	if c.watchdog != nil || len(c.tickets) == 0 {
		return
	}
	period := min(c.lease.length(), usualLease) / 20
	if c.lease.secret == "" {
		period = firstBackoff // the real lease may be far shorter than the usual one
	}
	c.watchdog = time.AfterFunc(period, c.check)
}

func (c *Client) patrol() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.watchdog = nil
	c.checkDial()
	c.checkLease()
	c.closeUnneededLifeline()
	c.deliverAnswers()
	c.checkTickets()
	c.watch()
}

// checkLease resumes on a new connection before it takes the client for cut off.
// So a tab that wakes long after its deadline still gets a moment for the answer.
func (c *Client) checkLease() {
	if c.lease.fresh() {
		return
	}
	if c.lease.suspected.IsZero() {
		c.lease.suspected = time.Now()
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
			t.tell(locks.Event{Type: locks.Doubted, Err: errDoubted})
		case t.phase == dropping && t.released && c.state != Connected:
			t.tell(locks.Event{Type: locks.Released})
		case t.phase != waiting || !t.prompt():
		case t.overdue:
			t.fail(fmt.Errorf("%w: %w", locks.ErrUnavailable, cmp.Or(c.lastErr, errNoAnswer)))
			t.drop()
		default:
			// Failing takes two looks: if the page was blocked, the answer is
			// queued behind this timer.
			t.overdue = elapsed(t.asked) >= patience-usualLease/20
		}
	}
}
