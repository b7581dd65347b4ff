package idempotency

import (
	"bytes"
	"crypto/sha256"
	"mime"
	"net/http"
	"net/url"
	"strings"
)

// sentPath is the path as the client sent it. Behind http.StripPrefix, different
// routes can have the same r.URL.Path.
func sentPath(r *http.Request) string {
	if sent, err := url.ParseRequestURI(r.RequestURI); err == nil {
		return sent.Path
	}
	return r.URL.Path
}

// fingerprint tells a repeat from another request with the same key.
func fingerprint(r *http.Request, body []byte) (sum [sha256.Size]byte) {
	if len(body) == 0 { // outer middleware may have consumed it to parse a form
		body = []byte(r.PostForm.Encode())
	}
	// A browser picks a new boundary each time that it sends a FormData.
	kind, params, _ := mime.ParseMediaType(r.Header.Get("Content-Type"))
	if boundary := params["boundary"]; boundary != "" && strings.HasPrefix(kind, "multipart/") {
		body = bytes.ReplaceAll(body, []byte("--"+boundary), []byte("--"))
	}
	digest := sha256.New()
	digest.Write([]byte(r.URL.RawQuery + "\x00"))
	digest.Write(body)
	digest.Sum(sum[:0])
	return sum
}
