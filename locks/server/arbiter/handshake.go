package arbiter

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"net/http"
	"strconv"

	"github.com/coder/websocket"

	"github.com/tabonce/tabonce/locks"
	"github.com/tabonce/tabonce/locks/internal/wire"
)

// ServeHTTP takes a tab's WebSocket. Any other request gets 426 with the header
// Tabonce-Protocol, by which a page tells an arbiter from a wrong URL.
func (a *Arbiter) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if r.Header.Get("Upgrade") == "" {
		w.Header().Set("Tabonce-Protocol", strconv.Itoa(wire.WithLifelines))
		w.Header().Set("Access-Control-Allow-Origin", "*")
		w.Header().Set("Access-Control-Expose-Headers", "Tabonce-Protocol")
		w.Header().Set("Cache-Control", "no-store")
		http.Error(w, "This is a tabonce arbiter. It speaks WebSocket: a proxy must pass on the Upgrade header.", http.StatusUpgradeRequired)
		return
	}
	// The origin is checked in admit, where the page can be told the reason.
	ws, err := websocket.Accept(w, r, &websocket.AcceptOptions{InsecureSkipVerify: true})
	if err != nil {
		return
	}
	ws.SetReadLimit(a.cfg.frameBytes())
	c := newConn(a, ws)
	if !a.register(c) {
		_ = ws.Close(websocket.StatusServiceRestart, "restarting")
		return
	}
	handedOver := false
	defer func() { // also if a hook panics
		if !handedOver {
			a.unregister(c)
		}
	}()

	ctx, cancel := context.WithTimeout(r.Context(), helloTimeout)
	defer cancel()
	_, frame, err := ws.Read(ctx)
	if err != nil {
		return
	}
	hello, refusal := a.admit(c, r, frame)
	if refusal == tryAgain {
		_ = ws.Close(websocket.StatusTryAgainLater, "cannot tell who is signed in")
		return
	}
	if refusal != nil {
		a.refusals.Add(1)
		_ = ws.Write(ctx, websocket.MessageBinary, wire.Append(nil, refusal))
		_ = ws.Close(websocket.StatusPolicyViolation, "refused")
		return
	}
	// Serving on a new goroutine frees the request and net/http's large stack.
	handedOver = true
	c.submit(func(s *scope) { s.openSession(c, hello) })
	go c.serve()
}

// tryAgain is returned in place of a refusal when the user cannot be looked up.
// A refusal is final, and would cost the tab its locks.
var tryAgain = &wire.Message{}

// admit checks a connection's first frame and sets c's scope, or returns a refusal.
func (a *Arbiter) admit(c *conn, r *http.Request, frame []byte) (hello, refusal *wire.Message) {
	m, _, err := wire.Next(frame)
	switch {
	case !a.origins.allow(r):
		return nil, refuse(wire.Forbidden, "the origin %q is not among the arbiter's allowed origins", r.Header.Get("Origin"))
	case err != nil || m.Type != wire.Hello:
		return nil, refuse(wire.Invalid, "the first message must be a hello")
	case m.Version != wire.Timed && m.Version != wire.WithLifelines:
		return nil, refuse(wire.Unsupported, "the arbiter speaks protocol versions up to %d, not %d", wire.WithLifelines, m.Version)
	case m.Version == wire.WithLifelines && (len(m.Secret) != wire.LifelineBytes || m.Flags.Has(wire.AcrossDevices)):
		return nil, refuse(wire.Invalid, "a lifeline has an id of %d bytes, and belongs to one browser", wire.LifelineBytes)
	case len(m.ClientID) > wire.MaxID || len(m.Scope) > wire.MaxID:
		return nil, refuse(wire.Limit, "a client id or scope may have %d bytes", wire.MaxID)
	}
	c.address = a.cfg.Address(r)

	if !m.Flags.Has(wire.AcrossDevices) {
		if m.Scope == "" {
			return nil, refuse(wire.Invalid, "the scope is empty")
		}
		c.scope = digest("browser", m.Scope)
		return &m, nil
	}
	if a.cfg.User == nil {
		return nil, refuse(wire.Forbidden, "locks across devices are not enabled on this server")
	}
	user, err := a.cfg.User(r)
	if errors.Is(err, locks.ErrUnavailable) {
		a.cfg.Logger.Warn("arbiter: cannot tell who is signed in; the tab will retry", "error", err)
		return nil, tryAgain
	}
	if err != nil {
		a.cfg.Logger.Debug("arbiter: the User hook refused a tab", "error", err)
	}
	if err != nil || user == "" {
		return nil, refuse(wire.Forbidden, "locks across devices need a signed-in user")
	}
	c.scope = digest("user", user)
	return &m, nil
}

func refuse(code wire.Code, format string, args ...any) *wire.Message {
	return &wire.Message{Type: wire.Refused, Code: code, Reason: fmt.Sprintf(format, args...)}
}

// digest hashes a secret. The kind keeps a browser and a user of the same name apart.
func digest(kind, secret string) [16]byte {
	sum := sha256.Sum256([]byte(kind + "\x00" + secret))
	return [16]byte(sum[:16])
}
