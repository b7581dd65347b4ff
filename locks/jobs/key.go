package jobs

import (
	"fmt"
	"hash/fnv"
	"strings"
	"time"
)

// Key joins a job's name and whatever sets one instance of it apart, such as a user and
// a day. Different parts give different keys. Keys reach Query and the arbiter, so keep
// secrets out of them. Key("report", "u17", "2030-01-31") is "report/u17/2030-01-31". A
// "/" or "%" in a part is percent-encoded.
func Key(job string, parts ...string) string {
	plain := func(c byte) bool { return c != '/' && c != '%' }
	key := appendEscaped(nil, job, plain)
	for _, part := range parts {
		key = appendEscaped(append(key, '/'), part, plain)
	}
	return string(key)
}

// Day returns the date at t in zone, as in 2030-01-31. Call it once, before
// asking for the lock, and use that day in both the key and the work.
func Day(t time.Time, zone *time.Location) string {
	year, month, day := t.In(zone).Date()
	return fmt.Sprintf("%04d-%02d-%02d", year, int(month), day)
}

// IdempotencyKey returns what Once hands to the job of key. It depends on
// nothing else, and is at most 255 characters that need no quotes in a header.
//
// It is key with all but ASCII letters, digits and "-_./:" percent-encoded, so it hides
// nothing. Past 255 characters it is the first 222, "~", and the 128-bit FNV-1a hash of
// key.
func IdempotencyKey(key string) string {
	const limit, hashLength = 255, 1 + 32
	escaped := appendEscaped(nil, key, func(c byte) bool {
		return 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z' || '0' <= c && c <= '9' || strings.IndexByte("-_./:", c) >= 0
	})
	if len(escaped) <= limit {
		return string(escaped)
	}
	hash := fnv.New128a()
	hash.Write([]byte(key))
	return fmt.Sprintf("%s~%x", escaped[:limit-hashLength], hash.Sum(nil))
}

func appendEscaped(out []byte, s string, plain func(byte) bool) []byte {
	const hex = "0123456789ABCDEF"
	for _, c := range []byte(s) {
		if plain(c) {
			out = append(out, c)
		} else {
			out = append(out, '%', hex[c>>4], hex[c&15])
		}
	}
	return out
}
