package idempotency

import (
	"net/http"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestKeyIsTakenAsPeopleSendIt(t *testing.T) {
	longest := strings.Repeat("鍵", maxKeyLength)
	for header, want := range map[string]string{
		`abc`: "abc", `"abc"`: "abc", " \t\"abc\" ": "abc", `"abc";v=1`: "abc", `a b,c`: "a b,c",
		`"a\"b\\"`: `a"b\`, longest: longest, `"` + longest + `"`: longest,
	} {
		got, err := parseKey([]string{header})
		require.NoError(t, err, header)
		assert.Equal(t, want, got)
	}
}

func TestMalformedKeyIsRefusedWithTheReason(t *testing.T) {
	for reason, headers := range map[string][]string{
		"needs": nil, "more than one": {"a", "b"}, "empty": {`""`}, "256 characters": {strings.Repeat("k", 256)},
		"no closing quote": {`"a`}, "after": {`"a"b`}, "backslash": {`"a\n"`}, "control": {"a\x00"},
	} {
		_, err := parseKey(headers)
		assert.ErrorContains(t, err, reason)
	}
}

func FuzzKey(f *testing.F) {
	for _, seed := range []string{"abc", `"a\"b";v`, `"\`, "鍵"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, header string) {
		key, err := parseKey([]string{header})
		if err != nil {
			return
		}
		require.LessOrEqual(t, utf8.RuneCountInString(key), maxKeyLength)
		again, err := parseKey([]string{`"` + strings.NewReplacer(`"`, `\"`, `\`, `\\`).Replace(key) + `"`})
		require.NoError(t, err)
		require.Equal(t, key, again)
	})
}

func FuzzRecord(f *testing.F) {
	for _, version := range []uint8{1, 2} {
		f.Add((&record{version: version, claim: &claim{key: Key{"a", "POST", "//", "k", "/%2F"}, owner: "o", until: 1}}).encode())
		f.Add((&record{version: version, response: Response{Status: 201, Header: http.Header{"A": {"b"}}, Body: []byte("c")}}).encode())
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		rec, err := decode(data)
		if err != nil {
			return
		}
		rec.response.Header.Del("Set-Cookie")
		again, err := decode(rec.encode())
		require.NoError(t, err)
		require.Equal(t, rec, again)
	})
}

func TestFormatOneStaysReadable(t *testing.T) {
	stored := "\x01" + strings.Repeat("\x00", 32) + "\xc9\x01\x02\x01A\x01bbody"
	rec, err := decode([]byte(stored))
	require.NoError(t, err)
	assert.Equal(t, Response{Status: 201, Header: http.Header{"A": {"b"}}, Body: []byte("body")}, rec.response)
	_, err = decode([]byte("\x03" + stored[1:]))
	assert.ErrorContains(t, err, "format 3")
}
