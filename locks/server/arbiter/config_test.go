//go:build !js

package arbiter

import (
	"net/http"
	"os"
	"reflect"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// The limits on leases are tested with small values, so this checks the defaults.
func TestDefaultLimitsAreThoseDocumented(t *testing.T) {
	page, err := os.ReadFile("../../../docs/guarantees.md")
	require.NoError(t, err)
	_, section, _ := strings.Cut(string(page), "\n## Limits\n")
	section, _, _ = strings.Cut(section, "\n## ")
	units := map[string]int{"": 1, "KiB": 1 << 10, "MiB": 1 << 20}
	documented := map[string]int{}
	for _, row := range regexp.MustCompile("(?m)\\| ([\\d,]+) ?(\\w*) \\| `(\\w+)` \\|$").FindAllStringSubmatch(section, -1) {
		n, err := strconv.Atoi(strings.ReplaceAll(row[1], ",", ""))
		require.NoError(t, err)
		documented[row[3]] = n * units[row[2]]
	}

	cfg, err := Config{}.withDefaults()
	require.NoError(t, err)
	actual := map[string]int{}
	for field, value := range reflect.ValueOf(cfg.Limits).Fields() {
		actual[field.Name] = int(value.Int())
	}
	assert.Equal(t, documented, actual)
}

func TestAUserHookIsRefusedWithOriginsThatAnyoneCanHave(t *testing.T) {
	user := func(*http.Request) (string, error) { return "ana", nil }
	for _, origin := range []string{
		"*", " * ", "**", "https://*", "HTTPS://*/", "*://*:*", "*:8080", "*.*", "null",
		"*.com", "*.com.", "*.co.uk", "https://*.github.io", "*example.com", "app.example.*", "localhost*", "192.168.1.*",
	} {
		_, err := Config{Origins: []string{"https://app.example.com", origin}, User: user}.withDefaults()
		assert.ErrorContains(t, err, "any site", origin)
		_, err = Config{Origins: []string{origin}}.withDefaults()
		assert.NoError(t, err, "%s, with no hook", origin)
	}
	for _, origin := range []string{
		"https://app.example.com", "*.example.com", "https://pr-*.example.co.uk:*", "*://app.example.com", "ana.github.io",
		"localhost:*", "*.localhost", "*.corp", "http://[::1]:*", "http://[::1]",
	} {
		_, err := Config{Origins: []string{origin}, User: user}.withDefaults()
		assert.NoError(t, err, origin)
	}
}
