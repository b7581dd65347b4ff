package arbiter

import (
	"testing"

	"github.com/stretchr/testify/require"
)

// The limits on leases are tested with small values, so this pins the real ones.
func TestDefaultLimitsAreThoseDocumented(t *testing.T) {
	cfg, err := Config{}.withDefaults()
	require.NoError(t, err)
	require.Equal(t, Limits{
		NameBytes: 4096, RequestsPerTab: 10_000, TabsPerScope: 1_000, ScopeBytes: 8 << 20,
		LeasesPerAddress: 10_000, Leases: 100_000,
	}, cfg.Limits)
}
