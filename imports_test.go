// Package tabonce_test guards the layout that docs/architecture.md describes.
package tabonce_test

import (
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const module = "github.com/tabonce/tabonce/"

var (
	host    []string
	browser = []string{"GOOS=js", "GOARCH=wasm"}
)

// compiled lists all that goes into the packages, this module's own as ./path.
func compiled(t *testing.T, env []string, packages ...string) []string {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), "go", append([]string{"list", "-deps"}, packages...)...)
	cmd.Env, cmd.Stderr = append(os.Environ(), env...), t.Output()
	out, err := cmd.Output()
	require.NoError(t, err)
	require.NotEmpty(t, out)
	return strings.Fields(strings.ReplaceAll(string(out), module, "./"))
}

func matching(pattern string, packages []string) (found []string) {
	for _, name := range packages {
		if regexp.MustCompile(pattern).MatchString(name) {
			found = append(found, name)
		}
	}
	return found
}

func thirdParty(packages []string) []string { return matching(`^[\w-]+\.`, packages) }

func TestTheBrowserGetsNothingHeavy(t *testing.T) {
	packages := compiled(t, browser, "./wasm", "./locks/browser/...", "./locks/jobs")
	assert.Empty(t, matching(`^(net/http|encoding/json|log/slog|regexp|testing|crypto|database|\./locks/server)(/|$)`, packages))
	assert.Equal(t, matching(`^github\.com/hack-pad/(safejs|go-indexeddb)(/|$)`, packages), thirdParty(packages))
}

func TestTheAPINeedsOnlyTheStandardLibrary(t *testing.T) {
	packages := compiled(t, host, "./locks", "./locks/jobs", "./assets")
	assert.Empty(t, thirdParty(packages))
	assert.Empty(t, matching(`^\./locks/(browser|remote|server|internal/wire)`, packages))
}

func TestClientAndServerMeetOnlyInTheWire(t *testing.T) {
	assert.Empty(t, matching(`^\./locks/(server|internal/queue)`, compiled(t, host, "./locks/remote")))
	assert.Empty(t, matching(`^\./(locks/(browser|remote|jobs)|internal/browser/jsx)`,
		compiled(t, host, "./locks/server/arbiter", "./locks/server/idempotency", "./locks/server/sqlite", "./locks/server/postgres")))
}

func TestAServerCompilesOnlyTheDatabaseThatItUses(t *testing.T) {
	assert.Empty(t, matching(`sqlite|pgx`, compiled(t, host, "./locks/server/arbiter", "./locks/server/idempotency")))
	assert.Empty(t, matching(`pgx`, compiled(t, host, "./locks/server/sqlite")))
	assert.Empty(t, matching(`sqlite`, compiled(t, host, "./locks/server/postgres")))
}

func TestToolsStayOutOfUsersModules(t *testing.T) {
	sums, err := os.ReadFile("go.sum")
	require.NoError(t, err)
	assert.Empty(t, matching(`chromedp|wasmbrowsertest|golangci|etcd`, strings.Fields(string(sums))))
}
