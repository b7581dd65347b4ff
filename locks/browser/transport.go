//go:build js

package browser

import (
	"context"
	"fmt"
	"strings"
	"sync/atomic"

	"github.com/hack-pad/safejs"

	"github.com/tabonce/tabonce/internal/jsx"
	"github.com/tabonce/tabonce/locks/remote"
)

// A transport is the remote.Transport of pages and workers.
type transport struct {
	url   string
	scope *scope // nil across devices

	reached  atomic.Bool  // a socket has opened, so the URL is right
	rebuffed atomic.Int32 // times that the arbiter answered HTTP, but no socket opened
}

// Dial implements remote.Transport.
func (t *transport) Dial(listener remote.Listener) remote.Conn {
	ctx, cancel := context.WithCancel(context.Background())
	s := &socket{cancel: cancel}
	go func() {
		defer s.Close()
		listener.Closed(t.serve(ctx, s, listener))
	}()
	return s
}

// serve returns why the connection ended.
func (t *transport) serve(ctx context.Context, s *socket, listener remote.Listener) (err error) {
	var forbidden atomic.Bool
	defer jsx.Listen(safejs.Global(), "securitypolicyviolation", func(e safejs.Value) {
		blocked := jsx.GoString(jsx.Get(e, "blockedURI"))
		if jsx.GoString(jsx.Get(e, "disposition")) == "enforce" && strings.HasPrefix(blocked, "ws") && strings.HasPrefix(t.url, blocked) {
			forbidden.Store(true)
		}
	})()

	// The socket connects while the scope is read.
	dialErr := s.connect(t.url, listener.Received)
	var id string
	if t.scope != nil {
		if id, err = t.scope.id(ctx); err != nil {
			return err
		}
	}
	if dialErr != nil {
		return remote.Permanent(fmt.Errorf("no socket can be opened to %s: %w", t.url, dialErr))
	}
	select {
	case <-s.opened:
	case <-ctx.Done():
		return ctx.Err()
	case err = <-s.ended:
		if err = t.diagnose(ctx, err); forbidden.Load() {
			return remote.Permanent(fmt.Errorf("the Content-Security-Policy's connect-src forbids %s", t.url))
		}
		return err
	}

	t.reached.Store(true)
	listener.Opened(id)
	select {
	case err = <-s.ended:
		return err
	case <-ctx.Done():
		return ctx.Err()
	}
}

// diagnose asks over HTTP why a socket did not open, which browsers keep secret.
func (t *transport) diagnose(ctx context.Context, failure error) error {
	url := httpURL(t.url)
	controller := jsx.Must(jsx.Global("AbortController").New())
	defer controller.Call("abort") //nolint:errcheck // cannot fail
	response, err := safejs.Global().Call("fetch", url, map[string]any{"cache": "no-store", "signal": jsx.Get(controller, "signal")})
	if err == nil {
		response, err = jsx.Await(ctx, response)
	}
	if err != nil {
		return fmt.Errorf("%w: %s cannot be reached", failure, url)
	}

	status := jsx.Must(jsx.Get(response, "status").Int())
	switch {
	case jsx.Truthy(jsx.Must(jsx.Get(response, "headers").Call("has", "Tabonce-Protocol"))):
		err = fmt.Errorf("the arbiter at %s answers HTTP but no WebSocket opens: a proxy must pass on the Upgrade header", url)
		if t.reached.Load() || t.rebuffed.Add(1) < 3 { // it may have only just started
			return err
		}
		return remote.Permanent(err)
	case status == 401, status == 403:
		return remote.Permanent(fmt.Errorf("%w: %s answered %d", remote.ErrRefused, url, status))
	case status >= 500, status == 408, status == 429, t.reached.Load(): // some proxies say 404 during a deployment
		return fmt.Errorf("the arbiter at %s is down: the server answered %d", url, status)
	default:
		return remote.Permanent(fmt.Errorf("no arbiter is mounted at %s: the server answered %d", url, status))
	}
}
