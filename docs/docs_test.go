// Package docs_test keeps the manual true to the code.
package docs_test

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const root = ".."

var (
	fence   = regexp.MustCompile("(?ms)^(?: *<!-- sample: (\\S+) -->\n+)? *```(\\w*)\n(.*?)^ *```$")
	code    = regexp.MustCompile(`^(go|js|mjs|javascript|ts|typescript|html|nginx)$`)
	marker  = regexp.MustCompile(`#(end)?region\b ?([\w-]*)`)
	link    = regexp.MustCompile(`\]\(([^)#:]*)(?:#([^)]+))?\)`)
	heading = regexp.MustCompile(`(?m)^#+ (.*)$`)
	symbols = regexp.MustCompile(`[^\w -]`)
)

func read(t *testing.T, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	require.NoError(t, err)
	return string(data)
}

func eachPage(t *testing.T, check func(t *testing.T, path, text string)) {
	t.Helper()
	pages, err := filepath.Glob("*.md")
	require.NoError(t, err)
	require.NotEmpty(t, pages)
	for _, page := range append(pages, root+"/README.md") {
		t.Run(filepath.Base(page), func(t *testing.T) { check(t, page, read(t, page)) })
	}
}

// lines returns the named region of a text, or all of it, without indentation,
// blank lines and region markers.
func lines(text, region string) (kept []string) {
	depth := 0
	if region == "" {
		depth = 1
	}
	for line := range strings.Lines(text) {
		switch m := marker.FindStringSubmatch(line); {
		case m == nil && depth > 0 && strings.TrimSpace(line) != "":
			kept = append(kept, strings.TrimSpace(line))
		case m == nil:
		case m[1] == "" && (depth > 0 || m[2] == region):
			depth++
		case m[1] != "" && depth > 0:
			depth--
		}
	}
	return kept
}

func TestEveryCodeSampleIsCopiedFromTestedSource(t *testing.T) {
	eachPage(t, func(t *testing.T, _, text string) {
		for _, m := range fence.FindAllStringSubmatch(text, -1) {
			source, language, sample := m[1], m[2], m[3]
			if source == "" {
				assert.NotRegexp(t, code, language, "no <!-- sample: file#region --> before:\n%s", sample)
				continue
			}
			file, region, _ := strings.Cut(source, "#")
			assert.Equal(t, lines(read(t, filepath.Join(root, file)), region), lines(sample, ""), source)
		}
	})
}

func TestEveryLinkLeadsSomewhere(t *testing.T) {
	eachPage(t, func(t *testing.T, page, text string) {
		for _, m := range link.FindAllStringSubmatch(fence.ReplaceAllString(text, ""), -1) {
			target, anchor := page, m[2]
			if m[1] != "" {
				target = filepath.Join(filepath.Dir(page), m[1])
			}
			if _, err := os.Stat(target); !assert.NoError(t, err) || anchor == "" {
				continue
			}
			var anchors []string
			for _, h := range heading.FindAllStringSubmatch(read(t, target), -1) {
				anchors = append(anchors, strings.ReplaceAll(symbols.ReplaceAllString(strings.ToLower(h[1]), ""), " ", "-"))
			}
			assert.Contains(t, anchors, anchor, m[0])
		}
	})
}
