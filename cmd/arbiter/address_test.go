package main

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestTheClientIsTheLastAddressThatIsNoTrustedProxy(t *testing.T) {
	address, err := clientAddress([]string{"127.0.0.1", "192.0.2.0/24", "::1"}, "x-forwarded-for")
	require.NoError(t, err)
	for name, c := range map[string]struct {
		peer   string
		header []string
		want   string
	}{
		"no proxy":               {"203.0.113.1:5", nil, "203.0.113.1"},
		"an untrusted header":    {"203.0.113.1:5", []string{"203.0.113.9"}, "203.0.113.1"},
		"one proxy":              {"127.0.0.1:5", []string{"203.0.113.1"}, "203.0.113.1"},
		"a client's own entry":   {"127.0.0.1:5", []string{"203.0.113.9, 203.0.113.1"}, "203.0.113.1"},
		"two proxies, two lines": {"[::1]:5", []string{"203.0.113.1", "192.0.2.7"}, "203.0.113.1"},
		"a port":                 {"127.0.0.1:5", []string{"203.0.113.1:4711"}, "203.0.113.1"},
		"IPv6":                   {"[::ffff:127.0.0.1]:5", []string{"[2001:DB8::1]"}, "2001:db8::1"},
		"no header":              {"127.0.0.1:5", nil, "127.0.0.1"},
		"no address":             {"127.0.0.1:5", []string{"203.0.113.9, unknown"}, "127.0.0.1"},
	} {
		assert.Equal(t, c.want, address(&http.Request{RemoteAddr: c.peer, Header: http.Header{"X-Forwarded-For": c.header}}), name)
	}
}

func TestNoProxyIsTrustedByDefault(t *testing.T) {
	address, err := clientAddress(nil, "X-Forwarded-For")
	require.NoError(t, err)
	assert.Equal(t, "127.0.0.1", address(&http.Request{RemoteAddr: "127.0.0.1:5", Header: http.Header{"X-Forwarded-For": {"203.0.113.1"}}}))
}
