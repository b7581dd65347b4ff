package idempotency

import (
	"bytes"
	"compress/gzip"
	"io"
	"mime"
	"net/http"
	"slices"
	"strings"

	"github.com/tabonce/tabonce/internal/http/accept"
)

// maxExpansion bounds the memory for a decompressed replay, in units of ResponseBytes.
const maxExpansion = 64

// These flags say whether a request accepts a response's type and its encoding.
const (
	acceptsType uint8 = 1 << iota
	acceptsEncoding
)

// offerOnlyGzip keeps a handler from compressing in a way that a replay cannot undo.
func offerOnlyGzip(r *http.Request) {
	sent, offer := r.Header.Values("Accept-Encoding"), []string{"identity"}
	if accept.Allows(sent, "gzip", "*") {
		offer[0] = "gzip"
	}
	if sent != nil && !slices.Equal(sent, offer) {
		r.Header = r.Header.Clone()
		r.Header["Accept-Encoding"] = offer
	}
}

// replay gives a stored response in a form that r's client can read, or else 406.
// If the first request did not accept it either, the handler ignores that header, so
// the response is sent as it is.
func (rec *record) replay(r *http.Request, responseBytes int) *Response {
	response := &rec.response
	missing := rec.accepted &^ accepted(r, response)
	switch {
	case missing&acceptsType != 0:
		return notAcceptable(response, "Content-Type")
	case missing&acceptsEncoding != 0 && !response.gunzip(maxExpansion*int64(responseBytes)):
		return notAcceptable(response, "Content-Encoding")
	}
	response.Header.Set("Idempotent-Replayed", "true")
	return response
}

func notAcceptable(stored *Response, header string) *Response {
	return problemf(http.StatusNotAcceptable, "Stored response is not acceptable",
		"The first request with this key was answered with status %d and the %s %s, which this request does not accept.",
		stored.Status, header, stored.Header.Get(header))
}

// accepted gives the flags for what r accepts of response.
func accepted(r *http.Request, response *Response) (flags uint8) {
	if len(response.Body) == 0 {
		return acceptsType | acceptsEncoding
	}
	contentType := response.Header.Get("Content-Type")
	if r.Header.Get("Accept") == "" || contentType == "" || accept.Allows(r.Header.Values("Accept"), mediaRanges(contentType)...) {
		flags |= acceptsType
	}
	// A client that names no encoding may take any in theory, but curl does not.
	encoding := strings.ToLower(response.Header.Get("Content-Encoding"))
	if encoding == "" || encoding == "identity" || accept.Allows(r.Header.Values("Accept-Encoding"), encoding, "*") {
		flags |= acceptsEncoding
	}
	return flags
}

// mediaRanges lists what an Accept header may call a type, the most specific first.
func mediaRanges(contentType string) []string {
	name, _, _ := mime.ParseMediaType(contentType)
	ranges := []string{name}
	if _, syntax, found := strings.Cut(name, "+"); found {
		ranges = append(ranges, "application/"+syntax) // a reader of JSON can read problem+json
	}
	kind, _, _ := strings.Cut(name, "/")
	return append(ranges, kind+"/*", "*/*")
}

// gunzip undoes the response's encoding, and reports whether it could.
func (r *Response) gunzip(limit int64) bool {
	reader, err := gzip.NewReader(bytes.NewReader(r.Body))
	if err != nil || !strings.EqualFold(r.Header.Get("Content-Encoding"), "gzip") {
		return false
	}
	if r.Body, err = io.ReadAll(http.MaxBytesReader(nil, reader, limit)); err != nil {
		return false
	}
	for _, name := range []string{"Content-Encoding", "Content-Length", "Content-Digest", "Repr-Digest"} {
		r.Header.Del(name) // they describe the compressed bytes
	}
	return true
}
