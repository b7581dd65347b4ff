package assets_test

import (
	"fmt"
	"io/fs"
	"log"
	"net/http"
	"net/http/httptest"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tabonce/tabonce/assets"
)

const wasm = "tabonce-0123456789ab.wasm"

// build stands for the output of cmd/assets. Each file's content names its encoding.
func build(loader string) fstest.MapFS {
	return fstest.MapFS{
		"out/tabonce.js":      {Data: []byte(loader)},
		"out/tabonce.mjs":     {Data: []byte(loader)},
		"out/" + wasm:         {Data: []byte("")},
		"out/" + wasm + ".br": {Data: []byte("br")},
		"out/" + wasm + ".gz": {Data: []byte("gzip")},
		"secret":              {Data: []byte("secret")},
	}
}

func ask(t *testing.T, files fs.FS, method, name string, header http.Header) *httptest.ResponseRecorder {
	t.Helper()
	handler, err := assets.Handler(files, "out")
	require.NoError(t, err)
	r, w := httptest.NewRequest(method, "/tabonce/"+name, nil), httptest.NewRecorder()
	r.Header = header
	handler.ServeHTTP(w, r)
	return w
}

func TestTheSmallestAcceptedEncodingIsServed(t *testing.T) {
	for offer, want := range map[string]string{
		"gzip, deflate, br, zstd": "br",
		"gzip, deflate":           "gzip", // browsers on plain HTTP
		"GZIP,BR":                 "br",
		"br;q=0, gzip;q=0.5":      "gzip",
		"br ; Q=0.000 , gzip":     "gzip",
		"*":                       "br",
		"*, br;q=0":               "gzip",
		"identity;q=1, *;q=0":     "",
		"brotli, ;;":              "",
		"":                        "",
	} {
		w := ask(t, build(""), http.MethodGet, wasm, http.Header{"Accept-Encoding": {offer}})
		assert.Equal(t, http.StatusOK, w.Code, offer)
		assert.Equal(t, want, w.Header().Get("Content-Encoding"), offer)
		assert.Equal(t, want, w.Body.String(), offer)
		assert.Equal(t, "Accept-Encoding", w.Header().Get("Vary"), offer)
	}
}

func TestOnlyHashedFilesThatExistAreCachedForGood(t *testing.T) {
	for name, want := range map[string]string{
		wasm:                        "public, max-age=31536000, immutable",
		"tabonce.js":                "no-cache",
		"tabonce-ffffffffffff.wasm": "no-cache", // another replica may have it by the next try
	} {
		assert.Equal(t, want, ask(t, build(""), http.MethodGet, name, nil).Header().Get("Cache-Control"), name)
	}
}

func TestACachedLoaderIsGoodOnlyForItsOwnBuild(t *testing.T) {
	cached := http.Header{"If-None-Match": {ask(t, build("old"), http.MethodGet, "tabonce.js", nil).Header().Get("ETag")}}
	assert.Equal(t, http.StatusNotModified, ask(t, build("old"), http.MethodGet, "tabonce.js", cached).Code)
	assert.Equal(t, "new", ask(t, build("new"), http.MethodGet, "tabonce.js", cached).Body.String())
}

func TestPagesOnAnyOriginCanLoadTheFiles(t *testing.T) {
	for name, want := range map[string]string{wasm: "application/wasm", "tabonce.mjs": "text/javascript; charset=utf-8"} {
		header := ask(t, build(""), http.MethodHead, name, nil).Header()
		assert.Equal(t, want, header.Get("Content-Type"))
		assert.Equal(t, "*", header.Get("Access-Control-Allow-Origin"))
	}
}

func TestNothingElseIsServed(t *testing.T) {
	for _, name := range []string{"", "../secret", "tabonce.wasm", "other-0123456789ab.wasm", wasm + ".br"} {
		assert.Equal(t, http.StatusNotFound, ask(t, build(""), http.MethodGet, name, nil).Code, name)
	}
	assert.Equal(t, http.StatusMethodNotAllowed, ask(t, build(""), http.MethodPost, wasm, nil).Code)
}

func TestAFolderThatWasNeverBuiltIsAnError(t *testing.T) {
	_, err := assets.Handler(fstest.MapFS{}, "out")
	assert.ErrorIs(t, err, fs.ErrNotExist)
	_, err = assets.Handler(fstest.MapFS{"out": {Mode: fs.ModeDir}}, "out")
	assert.ErrorContains(t, err, "empty")
}

func ExampleHandler() {
	// In a server, this is an embed.FS of what `go tool assets` wrote.
	files := fstest.MapFS{"tabonce/tabonce.js": {Data: []byte("// the loader")}}

	library, err := assets.Handler(files, "tabonce")
	if err != nil {
		log.Fatal(err)
	}
	mux := http.NewServeMux()
	mux.Handle("/tabonce/", library)

	w := httptest.NewRecorder()
	mux.ServeHTTP(w, httptest.NewRequest(http.MethodGet, "/tabonce/tabonce.js", nil))
	fmt.Println(w.Code, w.Header().Get("Cache-Control"))
	// Output: 200 no-cache
}

func TestAnEarlierBuildsFileIsAnsweredWithThisBuilds(t *testing.T) {
	w := ask(t, build(""), http.MethodGet, "tabonce-ffffffffffff.wasm", http.Header{"Accept-Encoding": {"br"}})
	assert.Equal(t, http.StatusOK, w.Code)
	assert.Equal(t, "br", w.Body.String())
}
