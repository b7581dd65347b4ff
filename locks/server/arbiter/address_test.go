//go:build !js

package arbiter_test

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/tabonce/tabonce/locks/internal/test/testbed"
	"github.com/tabonce/tabonce/locks/server/arbiter"
)

func TestOneClientsAddressesShareALimit(t *testing.T) {
	forwarded := func(r *http.Request) string { return r.Header.Get("X-Real-Ip") }
	for _, c := range []struct {
		first, second string
		hook          func(*http.Request) string
		shared        bool
	}{
		{"2001:db8:0:1::1", "2001:db8:0:1:ffff::2", nil, true},
		{"2001:db8:0:1::1", "2001:db8:0:2::1", nil, false},
		{"fe80::1%eth0", "fe80::2%eth0", nil, true},
		{"::ffff:192.0.2.1", "::ffff:192.0.2.2", nil, false},
		{"::ffff:192.0.2.1", "192.0.2.1", nil, true},
		{"64:ff9b::192.0.2.1", "64:ff9b::192.0.2.2", nil, false},
		{"2001:db8::1", "[2001:DB8::2]:4711", forwarded, true},
		{"192.0.2.1:1", "192.0.2.1:2", forwarded, true},
		{"tenant 1", "tenant 1", forwarded, true},
		{"tenant 1", "tenant 2", forwarded, false},
	} {
		testbed.Run(t, arbiter.Config{Address: c.hook, Limits: arbiter.Limits{LeasesPerAddress: 1}}, func(b *testbed.Cluster) {
			from := func(address string) *testbed.Tab {
				tab := b.Tab()
				if tab.Header.Set("X-Real-Ip", address); c.hook == nil {
					tab.Address = address
				}
				return tab
			}
			from(c.first).Hold("first")
			assert.Equal(b, c.shared, !from(c.second).Ask("second", exclusive).Holds(), "%s and %s", c.first, c.second)
		})
	}
}
