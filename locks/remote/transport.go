package remote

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
