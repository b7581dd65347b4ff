package arbiter

import (
	"cmp"
	"fmt"
	"log/slog"
	"net/http"
	"time"

	"github.com/tabonce/tabonce/locks/internal/wire"
)

const (
	minLease     = 100 * time.Millisecond
	helloTimeout = 5 * time.Second
	storeTimeout = 10 * time.Second
	// fullScopeLeases is how long a full scope stays cached after it has refused a
	// tab, as a multiple of Config.Lease.
	fullScopeLeases = 6
)

// Config sets up an Arbiter. The zero value is right for most servers.
// Replicas on one store must agree on Lease and Retention.
type Config struct {
	// Lease is how long a tab that has gone unheard keeps its locks while
	// another tab of its scope is heard, if it has no lifeline. It also sets
	// the heartbeat, at a quarter of it. The default is 10 seconds.
	Lease time.Duration
	// Retention is how long a scope is kept once none of its tabs is heard.
	// The default is 7 days.
	Retention time.Duration
	// Origins lists the other origins whose pages may connect, such as
	// "https://app.example.com" or "*.example.com". With User set, New refuses
	// a pattern that someone else's site can match, such as "*" or "*.com".
	Origins []string
	// Address names the client for Limits.LeasesPerAddress. The default is the
	// peer's IP address, which is not the client's behind a proxy. IPv6
	// addresses count by their /64, whether they come from this hook or not.
	Address func(*http.Request) string
	// User names the signed-in user, whose devices then share one scope. It is asked at
	// each connection that wants locks across devices; an empty name or an error refuses
	// it, but after an error that wraps locks.ErrUnavailable the tab tries again. Without
	// it there are no locks across devices. The hook gets the WebSocket's handshake, so it
	// sees cookies but no header that a script could set. Return a stable id, such as the
	// account's key: whatever it is, it cannot collide with a browser's scope. An error's
	// text stays on the server. A tab that reconnects signed out, or as someone else,
	// loses its locks, but an open connection is not asked again.
	User   func(*http.Request) (string, error)
	Limits Limits
	// Logger defaults to slog.Default. Lock names and scopes are never logged.
	Logger *slog.Logger
}

// Limits bound what clients can make the arbiter keep. Zero means the default.
type Limits struct {
	NameBytes        int // 4 KiB
	RequestsPerTab   int // 10,000 held or waiting
	TabsPerScope     int // 1,000
	ScopeBytes       int // 8 MiB: each request's name and client id, and 64 more
	LeasesPerAddress int // 10,000 on each replica
	Leases           int // 100,000 on each replica
}

func (c Config) withDefaults() (Config, error) {
	c.Lease = cmp.Or(c.Lease, 10*time.Second)
	c.Retention = cmp.Or(c.Retention, 7*24*time.Hour)
	c.Logger = cmp.Or(c.Logger, slog.Default())
	c.Address = byNetwork(c.Address)
	for _, limit := range []struct {
		name     string
		value    *int
		standard int
	}{
		{"NameBytes", &c.Limits.NameBytes, 4 << 10},
		{"RequestsPerTab", &c.Limits.RequestsPerTab, 10_000},
		{"TabsPerScope", &c.Limits.TabsPerScope, 1_000},
		{"ScopeBytes", &c.Limits.ScopeBytes, 8 << 20},
		{"LeasesPerAddress", &c.Limits.LeasesPerAddress, 10_000},
		{"Leases", &c.Limits.Leases, 100_000},
	} {
		if *limit.value = cmp.Or(*limit.value, limit.standard); *limit.value < 0 {
			return c, fmt.Errorf("the limit %s is negative", limit.name)
		}
	}
	switch {
	case c.Lease < minLease:
		return c, fmt.Errorf("the lease, %v, is shorter than %v", c.Lease, minLease)
	case c.Retention < c.Lease:
		return c, fmt.Errorf("the retention, %v, is shorter than the lease, %v", c.Retention, c.Lease)
	case c.User != nil:
		return c, checkPrivate(c.Origins)
	}
	return c, nil
}

func (c *Config) heartbeat() time.Duration { return c.Lease / 4 }

// silence is longer than any gap between the messages of a connected tab.
func (c *Config) silence() time.Duration { return c.heartbeat() * 3 / 2 }

// absence is longer than any gap that a frozen tab leaves. Its browser is pinged
// only after a heartbeat has gone unanswered, so that gap is two heartbeats.
func (c *Config) absence() time.Duration { return c.heartbeat() * 5 / 2 }

// staleness is how old a live scope's newest entry may get in a store that drops
// renewals. It is well below the retention, so the scope never looks idle.
func (c *Config) staleness() time.Duration { return c.Retention / 16 }

// frameBytes is the size of the largest valid frame: a request with the longest
// name, or a Hello that lists every request of a tab.
func (c *Config) frameBytes() int64 {
	return int64(max(c.Limits.NameBytes, 10*c.Limits.RequestsPerTab) + 1<<10)
}

func (c *Config) terms() wire.Terms {
	return wire.Terms{
		LeaseMillis: uint64(c.Lease.Milliseconds()),
		NameBytes:   uint64(c.Limits.NameBytes),
		Requests:    uint64(c.Limits.RequestsPerTab),
	}
}
