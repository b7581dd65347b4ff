package idempotency

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"maps"
	"mime"
	"mime/multipart"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/tabonce/tabonce/locks/internal/codec"
)

var errBodyTaken = errors.New("outer middleware has read the body and not put it back, so a repeat cannot be told from another request")

// fingerprint tells a repeat from another request with the same key. It covers
// the query, the body, and the headers that say what the body means.
func fingerprint(r *http.Request, body []byte) (sum [sha256.Size]byte, err error) {
	kind, params, _ := mime.ParseMediaType(r.Header.Get("Content-Type"))
	fields := []string{r.URL.RawQuery, r.Header.Get("Content-Encoding"), r.Header.Get("Content-Range"), r.Header.Get("Range")}
	// Outer middleware may have consumed the body to parse a form.
	switch form := r.MultipartForm; {
	case form != nil && (len(form.Value)+len(form.File) > 0 || len(body) == 0):
		files, err := fileFields(form)
		if err != nil {
			return sum, fmt.Errorf("read an upload that outer middleware has parsed: %w", err)
		}
		fields, body = append(fields, files...), []byte(url.Values(form.Value).Encode())
	case len(body) == 0 && r.PostForm != nil && kind == "application/x-www-form-urlencoded":
		body = []byte(r.PostForm.Encode())
	case len(body) == 0 && r.ContentLength > 0:
		return sum, errBodyTaken
	}

	// A browser picks a new boundary each time that it sends a FormData.
	pieces := slices.Values([][]byte{body})
	if boundary := params["boundary"]; boundary != "" && strings.HasPrefix(kind, "multipart/") {
		pieces = bytes.SplitSeq(body, []byte("--"+boundary))
		delete(params, "boundary")
	}
	if strings.EqualFold(params["charset"], "utf-8") { // some clients add it, and some do not
		delete(params, "charset")
	}
	if len(body) > 0 {
		fields = append(fields, mime.FormatMediaType(kind, params))
	}

	c, digest := codec.Writer(make([]byte, 0, 128)), sha256.New()
	stringList(&c, &fields)
	for piece := range pieces {
		size := uint64(len(piece))
		c.Uint(&size)
		digest.Write(c.Bytes)
		digest.Write(piece)
		c.Bytes = c.Bytes[:0]
	}
	digest.Sum(sum[:0])
	return sum, nil
}

// fileFields gives the field name, file name, type and digest of each file.
func fileFields(form *multipart.Form) (fields []string, err error) {
	for _, name := range slices.Sorted(maps.Keys(form.File)) {
		for _, upload := range form.File[name] {
			file, err := upload.Open()
			if err != nil {
				return nil, err
			}
			digest := sha256.New()
			_, err = io.Copy(digest, file)
			if err := errors.Join(err, file.Close()); err != nil {
				return nil, err
			}
			fields = append(fields, name, upload.Filename, upload.Header.Get("Content-Type"), string(digest.Sum(nil)))
		}
	}
	return fields, nil
}

// matches reports whether req is the request that rec was stored for.
func (rec *record) matches(req *keyedRequest) bool {
	if rec.version == 1 {
		return rec.fingerprint == fingerprintV1(req.original, req.body)
	}
	return rec.fingerprint == req.fingerprint
}

// fingerprintV1 must never change: stored records are compared with it.
func fingerprintV1(r *http.Request, body []byte) (sum [sha256.Size]byte) {
	if len(body) == 0 {
		body = []byte(r.PostForm.Encode())
	}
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
