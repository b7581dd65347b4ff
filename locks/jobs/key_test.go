package jobs_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tabonce/tabonce/locks/jobs"
)

func TestDifferentPartsGiveDifferentKeysThatFitAHeader(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	pieces := []string{"", "a", "/", "%", "%2F", "2F", "~", " ", `"`, "\n", "é", strings.Repeat("日", 30)}
	pick := func() string { return pieces[random.IntN(len(pieces))] }
	partsOf := map[string]string{}
	for range 5000 {
		parts := make([]string, 1+random.IntN(3))
		for i := range parts {
			parts[i] = pick() + pick()
		}
		header, quoted := jobs.IdempotencyKey(jobs.Key(parts[0], parts[1:]...)), fmt.Sprintf("%q", parts)
		require.LessOrEqual(t, len(header), 255)
		require.False(t, strings.ContainsFunc(header, func(r rune) bool { return r <= ' ' || r > '~' || r == '"' }), header)
		if earlier, taken := partsOf[header]; taken {
			require.Equal(t, earlier, quoted)
		}
		partsOf[header] = quoted
	}
}

// A change here would have servers repeat effects for tabs of different builds.
func TestIdempotencyKeysNeverChange(t *testing.T) {
	assert.Equal(t, "report/%E6%9D%8E/a%252Fb", jobs.IdempotencyKey(jobs.Key("report", "李", "a/b")))
	longest := strings.Repeat("x", 255)
	assert.Equal(t, longest, jobs.IdempotencyKey(longest))
	assert.Equal(t, longest[:222]+"~ae190b8d4950600365fdbd78cea9718d", jobs.IdempotencyKey(longest+"x"))
}
