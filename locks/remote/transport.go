package remote

import "fmt"

// A Transport makes connections to the arbiter. No method of it or of a Conn
// may block, or call the Listener before it returns.
type Transport interface {
	Dial(Listener) Conn
}

// A Conn carries binary frames, in order.
type Conn interface {
	// Send is called only after Opened. The frame is the Conn's to keep.
	Send(frame []byte)
	// Close ends the connection or the attempt, after the frames sent so far.
	Close()
}

// A Listener hears what happens to one Conn.
type Listener interface {
	// Opened names the scope: a secret shared by the tabs that share locks.
	Opened(scope string)
	// Received does not keep the frame.
	Received(frame []byte)
	// Closed may come without Opened. The client retries, unless err is Permanent.
	Closed(err error)
}

// Permanent marks an error for Listener.Closed that no retry would cure.
// Waiting calls fail with it; a later call tries afresh.
func Permanent(err error) error { return permanentError{err} }

type permanentError struct{ error }

func (e permanentError) Unwrap() error { return e.error }

// StatusError is the error for Listener.Closed when url answers with an HTTP
// status in place of a WebSocket.
func StatusError(url string, status int) error {
	switch {
	case status == 401, status == 403:
		return Permanent(fmt.Errorf("%w: %s answered %d", ErrRefused, url, status))
	case status >= 500, status == 408, status == 429:
		return fmt.Errorf("the arbiter at %s is down: the server answered %d", url, status)
	default:
		return Permanent(fmt.Errorf("%w at %s: the server answered %d", ErrNoArbiter, url, status))
	}
}
