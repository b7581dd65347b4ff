//go:build unix

package server_test

import (
	"bytes"
	"context"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/coder/websocket"
	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tabonce/tabonce/locks"
	"github.com/tabonce/tabonce/locks/remote"
	"github.com/tabonce/tabonce/locks/server/arbiter"
	"github.com/tabonce/tabonce/locks/server/idempotency"
)

// releasedContents is what the first release put in a store, when run by testdata/released/write.sh.
type releasedContents struct {
	Scopes []struct {
		Name string
		Tabs map[string]*releasedTab
	}
	Exchanges []struct {
		Key, URL, Type, Body string
		External             bool

		Status int // zero if the handler was interrupted
		Header http.Header
		Answer string
	}
}

func onEachReleasedStore(t *testing.T, test func(t *testing.T, where location, contents releasedContents)) {
	t.Helper()
	onEachStore(t, func(t *testing.T, where location) {
		read := func(name string) []byte {
			data, err := os.ReadFile(filepath.Join("testdata/released", name))
			require.NoError(t, err)
			return data
		}
		var contents releasedContents
		if where.isPostgres() {
			conn, err := pgx.Connect(t.Context(), string(where))
			require.NoError(t, err)
			defer conn.Close(t.Context())
			_, err = conn.Exec(t.Context(), string(read("postgres.sql")))
			require.NoError(t, err)
			require.NoError(t, json.Unmarshal(read("postgres.json"), &contents))
		} else {
			require.NoError(t, os.Mkdir(string(where), 0o700))
			for _, name := range []string{"locks.db", "records.db"} {
				require.NoError(t, os.WriteFile(where.file(name), read(name), 0o600))
			}
			require.NoError(t, json.Unmarshal(read("sqlite.json"), &contents))
		}
		require.NotEmpty(t, contents.Scopes)
		require.NotEmpty(t, contents.Exchanges)
		test(t, where, contents)
	})
}

// A releasedTab speaks version 1 of the protocol, whatever package wire speaks now.
type releasedTab struct {
	Resume []byte
	Tokens map[uint64]uint64

	conn     *websocket.Conn
	received []byte
}

const (
	v1Goodbye = 6
	v1Granted = 67
	v1Ended   = 68
	v1Stolen  = 2
)

func (tab *releasedTab) resume(t *testing.T, url string) {
	t.Helper()
	var err error
	tab.conn, _, err = websocket.Dial(t.Context(), url, nil) //nolint:bodyclose // Dial closes it
	require.NoError(t, err)
	t.Cleanup(func() { _ = tab.conn.CloseNow() })
	tab.send(t, tab.Resume...)
}

func (tab *releasedTab) send(t *testing.T, frame ...byte) {
	t.Helper()
	require.NoError(t, tab.conn.Write(t.Context(), websocket.MessageBinary, frame))
}

func (tab *releasedTab) expect(t *testing.T, what string, message ...byte) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), timeout)
	defer cancel()
	for !bytes.Contains(tab.received, message) {
		_, frame, err := tab.conn.Read(ctx)
		require.NoError(t, err, "waiting for %s", what)
		tab.received = append(tab.received, frame...)
	}
}

func describe(requests []locks.Info) (lines []string) {
	for _, r := range requests {
		lines = append(lines, fmt.Sprint(r.ClientID, " ", r.Mode, " ", r.Name))
	}
	return lines
}

func TestReleasedLockStoreOpensWhole(t *testing.T) {
	onEachReleasedStore(t, func(t *testing.T, where location, contents releasedContents) {
		const century = 100 * 365 * 24 * time.Hour // the stores only get older
		a, err := arbiter.New(where.locks(t), arbiter.Config{Lease: time.Hour, Retention: century})
		require.NoError(t, err)
		server := httptest.NewServer(a)
		t.Cleanup(func() { _ = a.Shutdown(context.Background()); server.Close() })

		for _, scope := range contents.Scopes {
			t.Run(scope.Name, func(t *testing.T) {
				client := remote.New(remote.Config{Transport: remote.WebSocket{URL: server.URL, Scope: scope.Name}})
				defer client.Close()
				newTab := tab{Manager: locks.New(client)}
				snapshot, err := newTab.Query(t.Context())
				require.NoError(t, err)
				require.ElementsMatch(t, []string{"holder exclusive contended", "thief exclusive stolen", "holder shared 共有", "waiter shared 共有"}, describe(snapshot.Held))
				require.Equal(t, []string{"waiter exclusive contended", "thief shared contended"}, describe(snapshot.Pending))
				_, events := newTab.ask("contended")

				var lastToken uint64
				for name, tab := range scope.Tabs {
					tab.resume(t, server.URL)
					if name == "robbed" {
						tab.expect(t, "the theft", v1Ended, 1, v1Stolen)
						continue
					}
					for id, token := range tab.Tokens {
						tab.expect(t, "the same grant", binary.AppendUvarint([]byte{v1Granted, byte(id)}, token)...)
						lastToken = max(lastToken, token)
					}
				}

				scope.Tabs["holder"].send(t, v1Goodbye)
				scope.Tabs["waiter"].expect(t, "the first waiter's grant", v1Granted, 1)
				scope.Tabs["waiter"].send(t, v1Goodbye)
				scope.Tabs["thief"].expect(t, "the second waiter's grant", v1Granted, 2)
				assert.Empty(t, events)
				scope.Tabs["thief"].send(t, v1Goodbye)
				assert.Greater(t, receive(t, "the new tab's grant", events).Token, lastToken)
			})
		}
	})
}

func TestReleasedRecordsOpenWhole(t *testing.T) {
	onEachReleasedStore(t, func(t *testing.T, where location, contents releasedContents) {
		s := where.app(t)
		for _, e := range contents.Exchanges {
			t.Run(e.Key, func(t *testing.T) {
				h := s.atomic(report, defaults)
				if e.External {
					h = s.wrapped(report, defaults)
				}
				got := send(h, newRequest(t.Context(), e.URL, e.Key, e.Body, "Content-Type", e.Type))
				if e.Status == 0 {
					assertProblem(t, got, 500, "Outcome unknown")
					return
				}
				e.Header.Set("Idempotent-Replayed", "true")
				assert.Equal(t, response{e.Status, e.Answer, e.Header}, got)
				assert.Equal(t, 422, send(h, newRequest(t.Context(), e.URL, e.Key, "another body")).status)
			})
		}
		assert.Zero(t, s.effects(t))

		guard := s.external(defaults)
		unknown, err := guard.Unknown(t.Context())
		require.NoError(t, err)
		require.Equal(t, []idempotency.Key{{Principal: "first", Method: "POST", Path: "/mail", Value: "interrupted"}}, unknown)
		assert.NoError(t, guard.Settle(t.Context(), unknown[0], nil))
	})
}
