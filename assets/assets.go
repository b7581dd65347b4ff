// Package assets serves the files that cmd/assets writes: the loader, and the
// runtime and WASM that belong to it.
//
// The runtime and the WASM have their content's hash in their names and are
// cached for good. The loader names them and is revalidated on each use, so a
// new page gets the new build. A page that was opened before a deployment asks
// for files that are gone, and is given this build's in their place.
package assets

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"fmt"
	"io/fs"
	"mime"
	"net/http"
	"path"
	"regexp"
	"time"

	"github.com/tabonce/tabonce/internal/http/accept"
)

var hashed = regexp.MustCompile(`-[0-9a-f]{12}(\.\w+)$`)

// unhashed removes the hash from a file's name, so that a request for another build's file
// finds this build's. The result has a slash, so no request can name it directly.
func unhashed(name string) string { return hashed.ReplaceAllString(name, "/$1") }

// contentTypes overrides the system's table, which differs between machines:
// browsers refuse a module or a WASM file of the wrong type.
var contentTypes = map[string]string{
	".js": "text/javascript; charset=utf-8", ".mjs": "text/javascript; charset=utf-8",
	".wasm": "application/wasm", ".ts": "text/plain; charset=utf-8",
}

// A variant is a file in one encoding.
type variant struct {
	encoding, etag string
	data           []byte
}

type handler map[string][]variant // smallest first; the last is not compressed

// Handler reads the files in the folder dir of files, and serves each under its
// own name at whatever path it is mounted, with index.html for the folder.
func Handler(files fs.FS, dir string) (http.Handler, error) {
	entries, err := fs.ReadDir(files, dir)
	if err != nil {
		return nil, fmt.Errorf("assets: %w", err)
	}
	h := handler{}
	for _, entry := range entries {
		name := entry.Name()
		if ext := path.Ext(name); entry.IsDir() || ext == ".br" || ext == ".gz" {
			continue
		}
		for _, form := range []struct{ encoding, suffix string }{{"br", ".br"}, {"gzip", ".gz"}, {"", ""}} {
			data, err := fs.ReadFile(files, path.Join(dir, name+form.suffix))
			if err == nil {
				h[name] = append(h[name], variant{form.encoding, fmt.Sprintf(`"%.8x"`, sha256.Sum256(data)), data})
			} else if form.encoding == "" {
				return nil, fmt.Errorf("assets: %w", err)
			}
		}
		h[unhashed(name)] = h[name]
	}
	if len(h) == 0 {
		return nil, fmt.Errorf("assets: the folder %s is empty", dir)
	}
	return h, nil
}

func (h handler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	_, name := path.Split(r.URL.Path)
	if name == "" {
		name = "index.html"
	}
	header := w.Header()
	header.Set("Access-Control-Allow-Origin", "*") // pages on other origins import these
	header.Set("Cache-Control", "no-cache")
	if r.Method != http.MethodGet && r.Method != http.MethodHead {
		header.Set("Allow", "GET, HEAD")
		http.Error(w, "method not allowed", http.StatusMethodNotAllowed)
		return
	}
	variants, exact := h[name]
	if !exact && hashed.MatchString(name) {
		variants = h[unhashed(name)]
	}
	for _, v := range variants {
		if v.encoding != "" {
			if !accept.Allows(r.Header.Values("Accept-Encoding"), v.encoding, "*") {
				continue
			}
			header.Set("Content-Encoding", v.encoding)
		}
		if exact && hashed.MatchString(name) {
			header.Set("Cache-Control", "public, max-age=31536000, immutable")
		}
		ext := path.Ext(name)
		header.Set("Content-Type", cmp.Or(contentTypes[ext], mime.TypeByExtension(ext), "application/octet-stream"))
		header.Set("X-Content-Type-Options", "nosniff")
		header.Add("Vary", "Accept-Encoding")
		header.Set("ETag", v.etag)
		http.ServeContent(w, r, name, time.Time{}, bytes.NewReader(v.data))
		return
	}
	http.NotFound(w, r)
}
