//go:build !js

package arbiter_test

import (
	"bytes"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/coder/websocket"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tabonce/tabonce/locks"
	"github.com/tabonce/tabonce/locks/internal/test/testbed"
	"github.com/tabonce/tabonce/locks/internal/wire"
	"github.com/tabonce/tabonce/locks/remote"
	"github.com/tabonce/tabonce/locks/server/arbiter"
)

const lease = testbed.Lease

var exclusive = locks.Options{}

func run(t *testing.T, test func(*testbed.Cluster)) {
	t.Helper()
	testbed.Run(t, arbiter.Config{}, test)
}

func requireRefused(b *testbed.Cluster, claim *testbed.Request, kind error, reason string) {
	b.Helper()
	require.ErrorIs(b, claim.Err(), kind)
	require.ErrorContains(b, claim.Err(), reason)
}

func TestABadConfigIsRefusedWithItsReason(t *testing.T) {
	for reason, cfg := range map[string]arbiter.Config{
		"the lease, 10ns":  {Lease: 10},
		"the lease, -1s":   {Lease: -time.Second},
		"the retention":    {Retention: time.Second},
		"TabsPerScope":     {Limits: arbiter.Limits{TabsPerScope: -1}},
		"xn--":             {Origins: []string{"https://bücher.test"}},
		"is not an origin": {Origins: []string{"https://app.test/page"}},
	} {
		_, err := arbiter.New(testbed.NewDisk(false).Mount(), cfg)
		require.ErrorContains(t, err, reason)
	}
	_, err := arbiter.New(nil, arbiter.Config{})
	require.ErrorContains(t, err, "store")
}

func TestBrowsersNeitherBlockNorSeeEachOther(t *testing.T) {
	run(t, func(b *testbed.Cluster) {
		ours, theirs := b.Tab(), b.Tab()
		theirs.Scope = "another browser"
		holder := ours.Hold("job")
		assert.Zero(b, theirs.Snapshot())
		assert.True(b, theirs.Ask("job", locks.Options{Steal: true}).Holds())
		assert.True(b, holder.Holds())

		ours.Set(testbed.Down)
		b.Pass(3 * lease)
		ours.Set(testbed.Up)
		b.Pass(lease)
		assert.True(b, holder.Holds(), "another browser's heartbeats must not run the lease down")
	})
}

func TestOnlyItsOwnAndListedOriginsConnect(t *testing.T) {
	listed := []string{"https://Partner.test:443/", "*.cdn.test", " http://[::1]:8080"}
	testbed.Run(t, arbiter.Config{Origins: listed}, func(b *testbed.Cluster) {
		for origin, allowed := range map[string]bool{
			"http://app.test": true, "https://app.test": true, "https://partner.test": true,
			"https://eu.cdn.test": true, "http://[::1]:8080": true,
			"http://app.test:8080": false, "http://app.test.other.test": false, "http://partner.test": false,
			"https://cdn.test": false, "https://notcdn.test": false, "http://1:8080": false, "null": false,
		} {
			tab := b.Tab()
			tab.Header.Set("Origin", origin)
			if claim := tab.Ask(origin, exclusive); allowed {
				assert.True(b, claim.Holds(), origin)
			} else {
				requireRefused(b, claim, remote.ErrRefused, origin)
				require.ErrorIs(b, claim.Err(), locks.ErrUnavailable)
			}
			b.Pass(lease)
			assert.Equal(b, 1, tab.Sockets(), "a refusal is not retried")
		}
	})
}

func TestABadHelloIsRefusedInAMessage(t *testing.T) {
	run(t, func(b *testbed.Cluster) {
		for reason, corrupt := range map[string]func(*wire.Message){
			"up to 2, not 3":    func(m *wire.Message) { m.Version = 3 },
			"an id of 16 bytes": func(m *wire.Message) { m.Version = wire.WithLifelines },
			"must be a hello":   func(m *wire.Message) { m.Type = wire.Query },
			"scope is empty":    func(m *wire.Message) { m.Scope = "" },
			"scope may have":    func(m *wire.Message) { m.Scope = strings.Repeat("s", wire.MaxID+1) },
			"a client id":       func(m *wire.Message) { m.ClientID = strings.Repeat("c", wire.MaxID+1) },
		} {
			peer, hello := b.Peer(), testbed.Hello()
			corrupt(&hello)
			require.NoError(b, peer.Send(hello))
			assert.Contains(b, peer.Expect(wire.Refused).Reason, reason)
			peer.ExpectClose(websocket.StatusPolicyViolation)
		}
		assert.Empty(b, b.Disk.Logs())

		hello := testbed.Hello()
		hello.Scope, hello.ClientID = strings.Repeat("s", wire.MaxID), strings.Repeat("c", wire.MaxID)
		b.Peer().Join(hello)
	})
}

func signedIn(b *testbed.Cluster, user string) *testbed.Tab {
	tab := b.TabWith(remote.Config{AcrossDevices: true})
	tab.Header.Set("User", user)
	return tab
}

func userHeader(r *http.Request) (string, error) { return r.Header.Get("User"), nil }

func TestLocksAcrossDevicesAreOffWithoutTheHook(t *testing.T) {
	run(t, func(b *testbed.Cluster) {
		requireRefused(b, signedIn(b, "ana").Ask("job", exclusive), remote.ErrRefused, "not enabled")
	})
}

func TestOneUsersDevicesShareLocksWithNobodyElse(t *testing.T) {
	testbed.Run(t, arbiter.Config{User: userHeader}, func(b *testbed.Cluster) {
		laptop, phone := signedIn(b, "ana"), signedIn(b, "ana")
		phone.Scope = "another browser"
		assert.Equal(b, locks.Devices, phone.Kind())
		laptop.Hold("job")
		phone.Await("job")

		signedIn(b, "bo").Hold("job")
		for _, scope := range []string{testbed.Scope, "ana", "user\x00ana"} {
			browser := b.Tab()
			browser.Scope = scope
			browser.Header.Set("User", "ana")
			browser.Hold("job")
		}
		requireRefused(b, signedIn(b, "").Ask("job", exclusive), remote.ErrRefused, "signed-in user")
	})
}

func TestAResumeIsAuthorisedAfresh(t *testing.T) {
	var revoked atomic.Bool
	user := func(r *http.Request) (string, error) {
		if revoked.Load() {
			return "ana", errors.New("the session table says so")
		}
		return userHeader(r)
	}
	testbed.Run(t, arbiter.Config{User: user}, func(b *testbed.Cluster) {
		tab := signedIn(b, "ana")
		anas := tab.Hold("ana's")
		tab.Header.Set("User", "bo")
		tab.Socket().Cut()
		b.PassRoundTrips()
		require.ErrorIs(b, anas.Err(), locks.ErrLost, "one user's secret does not resume a lease for another")
		assert.Zero(b, tab.Snapshot())

		holder, waiter := tab.Hold("job"), tab.Await("job")
		revoked.Store(true)
		tab.Socket().Cut()
		b.Until(holder.Ended)
		requireRefused(b, holder, locks.ErrLost, "signed-in user")
		requireRefused(b, waiter, remote.ErrRefused, "signed-in user")
		assert.NotContains(b, waiter.Err().Error(), "session table")
	})
}

func TestAHolderOutlastsAHookThatCannotTell(t *testing.T) {
	var down atomic.Bool
	user := func(r *http.Request) (string, error) {
		if down.Load() {
			return "", fmt.Errorf("%w: the session table is down", locks.ErrUnavailable)
		}
		return userHeader(r)
	}
	testbed.Run(t, arbiter.Config{User: user}, func(b *testbed.Cluster) {
		tab := signedIn(b, "ana")
		holder, waiter := tab.Hold("job"), tab.Await("job")
		down.Store(true)
		tab.Socket().Cut()
		b.Pass(lease / 10)
		down.Store(false)
		b.Pass(2 * lease)
		assert.Greater(b, tab.Sockets(), 2)
		assert.True(b, holder.Holds())
		assert.False(b, waiter.Ended())
	})
}

func TestScopesAndSecretsReachNeitherStoreNorLog(t *testing.T) {
	var log bytes.Buffer
	logger := slog.New(slog.NewTextHandler(&log, &slog.HandlerOptions{Level: slog.LevelDebug}))
	testbed.Run(t, arbiter.Config{Logger: logger}, func(b *testbed.Cluster) {
		secret := b.Peer().Join(testbed.Hello())
		b.Disk.Set(testbed.Faults{Ambiguous: true})
		b.Tab().Ask("private name", exclusive)

		require.Contains(b, log.String(), "the store failed")
		assert.NotContains(b, log.String(), "private name")
		kept := log.String()
		for _, entry := range b.Disk.Logs()[0] {
			kept += string(entry.Data)
		}
		assert.NotContains(b, kept, testbed.Scope)
		assert.NotContains(b, kept, secret)
	})
}
