//go:build js

package browser

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/hack-pad/safejs"

	"github.com/tabonce/tabonce/internal/browser/jsx"
	"github.com/tabonce/tabonce/locks/remote"
)

// dialAnywayEvery is how often a socket is tried though HTTP says that the arbiter
// is down. Some proxies pass on nothing but WebSockets.
const dialAnywayEvery = time.Minute

// A transport is the remote.Transport of pages and workers. Only the latest
// attempt to connect uses its fields.
type transport struct {
	url     string
	profile *profile // nil across devices

	reached    bool      // a socket has opened, so the URL is right
	noUpgrades int       // times that the arbiter answered HTTP, but no socket opened
	failed     time.Time // when the last socket was tried, if it did not open

	fetchForbidden bool // by the page's Content-Security-Policy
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
	var forbidden bool
	defer jsx.Listen(safejs.Global(), "securitypolicyviolation", func(e safejs.Value) {
		if blocked := jsx.GoString(jsx.Get(e, "blockedURI")); jsx.GoString(jsx.Get(e, "disposition")) == "enforce" {
			forbidden = forbidden || strings.HasPrefix(blocked, "ws") && strings.HasPrefix(t.url, blocked)
			t.fetchForbidden = t.fetchForbidden || strings.HasPrefix(blocked, "http") && strings.HasPrefix(httpURL(t.url), blocked)
		}
	})()

	// Browsers delay a socket by up to a minute after others have failed, but not a fetch.
	if time.Since(t.failed) < dialAnywayEvery && !t.fetchForbidden {
		if status, _, err := t.fetch(ctx); err != nil {
			return err
		} else if status >= 500 {
			return remote.StatusError(httpURL(t.url), status)
		}
	}
	t.failed = time.Now()

	// The socket connects while the lifeline opens.
	dialErr := s.connect(t.url, listener.Received)
	var id string
	if t.profile != nil {
		if id, err = t.profile.scope(ctx); err != nil {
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
		if err = t.diagnose(ctx, err); forbidden {
			return remote.Permanent(fmt.Errorf("the Content-Security-Policy's connect-src forbids %s", t.url))
		}
		return err
	}

	t.reached, t.failed = true, time.Time{}
	listener.Opened(id)
	select {
	case err = <-s.ended:
		return err
	case <-ctx.Done():
		return ctx.Err()
	}
}

// diagnose makes an HTTP request to learn why a socket did not open, since browsers do not say.
func (t *transport) diagnose(ctx context.Context, failure error) error {
	url := httpURL(t.url)
	status, isArbiter, err := t.fetch(ctx)
	if err != nil {
		return fmt.Errorf("%w: %w", failure, err)
	}
	if !isArbiter {
		if err = remote.StatusError(url, status); t.profile != nil && errors.Is(err, remote.ErrNoArbiter) {
			return fmt.Errorf(`%w; to do without a server, set "fallback" to "local"`, err)
		}
		return err
	}
	err = fmt.Errorf("the arbiter at %s answers HTTP but no WebSocket opens: a proxy must pass on the Upgrade header", url)
	if t.noUpgrades++; t.reached || t.noUpgrades < 3 { // it may have only just started
		return err
	}
	return remote.Permanent(err)
}

// fetch sends a plain HTTP request to the arbiter's URL.
func (t *transport) fetch(ctx context.Context) (status int, isArbiter bool, err error) {
	url := httpURL(t.url)
	controller := jsx.Must(jsx.Global("AbortController").New())
	defer controller.Call("abort") //nolint:errcheck // cannot fail
	response, err := safejs.Global().Call("fetch", url, map[string]any{"cache": "no-store", "signal": jsx.Get(controller, "signal")})
	if err == nil {
		response, err = jsx.Await(ctx, response)
	}
	if err != nil {
		return 0, false, errors.New(url + " cannot be reached")
	}
	isArbiter = jsx.Truthy(jsx.Must(jsx.Get(response, "headers").Call("has", "Tabonce-Protocol")))
	return jsx.Must(jsx.Get(response, "status").Int()), isArbiter, nil
}
