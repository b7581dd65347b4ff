package arbiter

import (
	"context"
	"sync"
	"time"

	"github.com/coder/websocket"

	"github.com/tabonce/tabonce/locks/internal/wire"
)

// A conn stops reading while it has this many tasks waiting or bytes unsent. That
// slows a flood, and bounds the memory for a tab that never reads.
const (
	maxPendingTasks = 64
	maxUnsentBytes  = 64 << 10
)

// A conn is one tab's socket. It turns frames into tasks for the loop, and
// sends the answers once the loop has stored its decisions.
type conn struct {
	arbiter *Arbiter
	ws      *websocket.Conn
	scope   ScopeID
	address string
	onDone  func(error) // c.taskDone, kept to save an allocation for each task

	session // only the goroutine that decides the scope uses it

	mu           sync.Mutex
	room         sync.Cond
	pendingTasks int
	unsent       []byte
	writing      bool
	closing      *websocket.CloseError // to be sent after unsent
	heartbeat    heartbeat
}

func newConn(a *Arbiter, ws *websocket.Conn) *conn {
	c := &conn{arbiter: a, ws: ws}
	c.room.L, c.onDone = &c.mu, c.taskDone
	return c
}

// serve reads until the socket ends.
func (c *conn) serve() {
	defer c.arbiter.unregister(c)
	c.startHeartbeat()
	var err error
	for frames := uint64(2); err == nil; frames++ { // the hello was the first
		err = c.read(frames)
	}
	c.stopHeartbeat()

	a, goodbye := c.arbiter, websocket.CloseStatus(err) == wire.CloseGoodbye
	a.inbox.put(task{scope: c.scope, run: func(s *scope) { s.disconnect(c, goodbye) }})
	a.after(a.cfg.Lease, c.scope, func(s *scope) { s.checkDisconnected(c) })
}

func (c *conn) read(nth uint64) error {
	_, frame, err := c.ws.Read(context.Background())
	if err != nil {
		return err
	}
	m, rest, err := wire.Next(frame)
	if err != nil || len(rest) > 0 || m.Type < wire.Request || m.Type > wire.OtherStore {
		c.close(websocket.StatusProtocolError, "malformed message")
		return nil // the next read gets the tab's answer to the close
	}
	if m.Type == wire.Goodbye {
		return websocket.CloseError{Code: wire.CloseGoodbye}
	}
	c.submit(func(s *scope) { s.receive(c, &m, nth) })

	c.mu.Lock()
	defer c.mu.Unlock()
	c.heartbeat.unanswered = false
	// A snapshot can be large, so after a query nothing is read until it is answered.
	for c.closing == nil && (c.pendingTasks >= maxPendingTasks || len(c.unsent) >= maxUnsentBytes || m.Type == wire.Query && c.pendingTasks > 0) {
		c.room.Wait()
	}
	return nil
}

func (c *conn) submit(run func(*scope)) {
	c.mu.Lock()
	closing := c.closing != nil
	if !closing {
		c.pendingTasks++
	}
	c.mu.Unlock()
	if !closing {
		c.arbiter.inbox.put(task{scope: c.scope, run: run, done: c.onDone})
	}
}

// taskDone ends a task. If the store failed, the tab reconnects and repeats its message.
func (c *conn) taskDone(err error) {
	if err != nil {
		c.closeForStore()
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.pendingTasks--
	c.room.Signal()
}

func (c *conn) closeForStore() { c.close(websocket.StatusTryAgainLater, "the arbiter's store failed") }

// send queues encoded messages. All that are queued together go in one frame.
func (c *conn) send(messages ...[]byte) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.closing == nil {
		for _, m := range messages {
			c.unsent = append(c.unsent, m...)
		}
		c.startWriting()
	}
}

// close ends the connection once what is queued has been sent.
func (c *conn) close(code websocket.StatusCode, reason string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.closing != nil {
		return
	}
	c.closing = &websocket.CloseError{Code: code, Reason: reason}
	c.room.Signal()
	if c.writing { // perhaps stuck, on a tab that does not read
		time.AfterFunc(time.Second, func() { _ = c.ws.CloseNow() })
	}
	c.startWriting()
}

func (c *conn) isWriting() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.writing
}

func (c *conn) startWriting() {
	if !c.writing {
		c.writing = true
		go c.write()
	}
}

// write lives only while there is something to send, so an idle tab costs one goroutine.
func (c *conn) write() {
	for {
		c.mu.Lock()
		frame, closing := c.unsent, c.closing
		c.unsent, c.writing = nil, frame != nil
		c.room.Signal()
		c.mu.Unlock()
		switch {
		case frame != nil:
			if c.ws.Write(context.Background(), websocket.MessageBinary, frame) != nil {
				_ = c.ws.CloseNow()
			}
		case closing != nil:
			_ = c.ws.Close(closing.Code, closing.Reason)
			return
		default:
			return
		}
	}
}
