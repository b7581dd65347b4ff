//go:build !js

package testbed

import (
	"context"
	"net/http"

	"github.com/coder/websocket"
	"github.com/stretchr/testify/require"

	"github.com/tabonce/tabonce/locks/internal/wire"
)

// A Peer speaks the protocol by hand, and reads only when told to.
type Peer struct {
	*websocket.Conn
	*Network
	unread []wire.Message
}

// Peer opens a socket on a new network, and says nothing.
func (b *Cluster) Peer() *Peer {
	b.Helper()
	network := b.Network()
	//nolint:bodyclose // The body is the connection.
	conn, _, err := websocket.Dial(b.Context(), url, &websocket.DialOptions{HTTPClient: &http.Client{Transport: network}})
	require.NoError(b, err)
	conn.SetReadLimit(-1)
	b.Cleanup(func() { _ = conn.CloseNow() })
	return &Peer{Conn: conn, Network: network}
}

// Hello returns a first hello for the usual scope.
func Hello() wire.Message {
	return wire.Message{Type: wire.Hello, Version: wire.Timed, Scope: Scope, Epoch: 1, ClientID: "peer"}
}

// Join sends hello, and returns the secret of the lease that it gets.
func (p *Peer) Join(hello wire.Message) (secret string) {
	p.cluster.Helper()
	require.NoError(p.cluster, p.Send(hello))
	return p.Expect(wire.Welcome).Secret
}

// Send sends one message.
func (p *Peer) Send(m wire.Message) error { return p.SendFrame(wire.Append(nil, &m)) }

// SendFrame sends any bytes.
func (p *Peer) SendFrame(frame []byte) error {
	return p.Write(context.Background(), websocket.MessageBinary, frame)
}

// Next returns the next message that is more than a heartbeat.
func (p *Peer) Next() (wire.Message, error) {
	ctx, cancel := context.WithTimeout(context.Background(), 10*Lease)
	defer cancel()
	for {
		if len(p.unread) == 0 {
			_, frame, err := p.Read(ctx)
			if err != nil {
				return wire.Message{}, err
			}
			p.unread = messages(frame)
		}
		m := p.unread[0]
		if p.unread = p.unread[1:]; m.Type != wire.Heard && m.Type != wire.Beat {
			return m, nil
		}
	}
}

// Expect returns the next message, which must be of the given type.
func (p *Peer) Expect(kind wire.Type) wire.Message {
	p.cluster.Helper()
	m, err := p.Next()
	require.NoError(p.cluster, err)
	require.Equal(p.cluster, kind, m.Type, "%+v", m)
	return m
}

// ExpectClose checks that the next thing to come is a close, with that code.
func (p *Peer) ExpectClose(code websocket.StatusCode) {
	p.cluster.Helper()
	m, err := p.Next()
	require.Equal(p.cluster, code, websocket.CloseStatus(err), "%+v, %v", m, err)
}

func messages(frame []byte) (all []wire.Message) {
	for len(frame) > 0 {
		m, rest, err := wire.Next(frame)
		if err != nil {
			panic("testbed: a malformed frame was sent")
		}
		all, frame = append(all, m), rest
	}
	return all
}
