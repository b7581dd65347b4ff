//go:build unix

package server_test

import (
	"errors"
	"io"
	"mime/multipart"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tabonce/tabonce/locks/server/idempotency"
)

// upload makes a request with one file, and like a browser a new boundary each time.
func upload(t *testing.T, key, field, filename, content string) *http.Request {
	t.Helper()
	var body strings.Builder
	form := multipart.NewWriter(&body)
	file, err := form.CreateFormFile(field, filename)
	require.NoError(t, err)
	_, err = io.WriteString(file, content)
	require.NoError(t, errors.Join(err, form.WriteField("day", "Monday"), form.Close()))
	return newRequest(t.Context(), "/uploads", key, body.String(), "Content-Type", form.FormDataContentType())
}

// parsing is middleware such as a check of a CSRF token. Files beyond memory go to disk.
func parsing(memory int64, next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.ParseMultipartForm(memory) == nil {
			defer func() { _ = r.MultipartForm.RemoveAll() }()
		}
		next.ServeHTTP(w, r)
	})
}

func TestUploadsAreComparedByTheirFiles(t *testing.T) {
	inEachForm(t, func(t *testing.T, _ *testApp, guard func(handler, idempotency.Options) http.Handler) {
		h := guard(func(w http.ResponseWriter, r *http.Request, _ statement) {
			file, _, err := r.FormFile("scan")
			if assert.NoError(t, err) {
				defer file.Close()
				_, _ = io.Copy(w, file)
			}
		}, defaults)
		for key, h := range map[string]http.Handler{"unparsed": h, "in memory": parsing(100, h), "on disk": parsing(0, h)} {
			assert.Equal(t, "one", send(h, upload(t, key, "scan", "a.txt", "one")).body, key)
			assert.True(t, send(h, upload(t, key, "scan", "a.txt", "one")).replayed(), key)
			assert.Equal(t, 422, send(h, upload(t, key, "scan", "a.txt", "two")).status, key)
			assert.Equal(t, 422, send(h, upload(t, key, "scan", "b.txt", "one")).status, key)
			assert.Equal(t, 422, send(h, upload(t, key, "photo", "a.txt", "one")).status, key)
		}
	})
}

func TestHeadersThatGiveTheBodyItsMeaningAreCompared(t *testing.T) {
	inEachForm(t, func(t *testing.T, _ *testApp, guard func(handler, idempotency.Options) http.Handler) {
		h := guard(report, defaults)
		post := func(headers ...string) response {
			return send(h, newRequest(t.Context(), "/reports", "k", "1,2", append([]string{"Content-Type", "text/csv"}, headers...)...))
		}
		require.Equal(t, 201, post().status)
		assert.True(t, post("Content-Type", `Text/CSV; charset="UTF-8"`, "User-Agent", "another", "Accept-Language", "fr").replayed())
		for _, header := range [][]string{
			{"Content-Type", "text/plain"}, {"Content-Type", "text/csv; charset=utf-16"},
			{"Content-Range", "bytes 3-5/6"}, {"Content-Encoding", "br"}, {"Range", "bytes=0-1"},
		} {
			assert.Equal(t, 422, post(header...).status, header)
		}

		send(h, newRequest(t.Context(), "/reports", "empty", ""))
		assert.True(t, send(h, newRequest(t.Context(), "/reports", "empty", "", "Content-Type", "application/json")).replayed())
	})
}

func TestABodyThatCannotBeComparedIsRefused(t *testing.T) {
	inEachForm(t, func(t *testing.T, s *testApp, guard func(handler, idempotency.Options) http.Handler) {
		r := newRequest(t.Context(), "/reports", "k", `{"day": "Monday"}`)
		_, _ = io.ReadAll(r.Body)
		assertProblem(t, send(guard(report, defaults), r), 500, "Nothing was done")
		assert.Zero(t, s.effects(t))
	})
}

func TestAnEscapedSlashIsNotASlash(t *testing.T) {
	inEachForm(t, func(t *testing.T, _ *testApp, guard func(handler, idempotency.Options) http.Handler) {
		h := guard(report, defaults)
		for _, spellings := range [][]string{
			{"/f/a/b/c", "/f/%61/b/c"}, {"/f/a%2Fb/c", "/f/%61%2fb/c"}, {"/f/a/b%2Fc"}, {"/f/a%252Fb/c"}, {"/f/é%2F", "/f/%c3%a9%2F"}, {"/f/é/"},
		} {
			for i, path := range spellings {
				got := send(h, newRequest(t.Context(), path, "k", ""))
				assert.Equal(t, 201, got.status, path)
				assert.Equal(t, i > 0, got.replayed(), path)
			}
		}
	})
}

func TestAKeyWithAnEscapedSlashCanBeSettled(t *testing.T) {
	onEachStore(t, func(t *testing.T, where location) {
		s, ctx := where.app(t), t.Context()
		assert.Panics(t, func() {
			send(s.wrapped(func(http.ResponseWriter, *http.Request, statement) { panic("broken") }, defaults), newRequest(ctx, "/a%2Fb", "k", ""))
		})
		unknown, err := s.external(defaults).Unknown(ctx)
		require.NoError(t, err)
		require.Len(t, unknown, 1)
		require.NoError(t, s.external(defaults).Settle(ctx, unknown[0], &idempotency.Response{Status: 200, Body: []byte("found")}))
		assert.Equal(t, "found", send(s.wrapped(report, defaults), newRequest(ctx, "/a%2Fb", "k", "")).body)
		assert.Equal(t, "report 1", send(s.wrapped(report, defaults), newRequest(ctx, "/a/b", "k", "")).body)
	})
}

func TestAnUploadLeavesNoTemporaryFile(t *testing.T) {
	inEachForm(t, func(t *testing.T, _ *testApp, guard func(handler, idempotency.Options) http.Handler) {
		var spilled *multipart.FileHeader
		h := guard(func(_ http.ResponseWriter, r *http.Request, _ statement) {
			assert.NoError(t, r.ParseMultipartForm(0))
			if spilled = r.MultipartForm.File["scan"][0]; r.Header.Get("Idempotency-Key") == "panics" {
				panic("broken")
			}
		}, defaults)
		exists := func() bool {
			file, err := spilled.Open()
			return err == nil && file.Close() == nil
		}
		send(h, upload(t, "returns", "scan", "a.txt", "one"))
		assert.False(t, exists())
		assert.Panics(t, func() { send(h, upload(t, "panics", "scan", "a.txt", "one")) })
		assert.False(t, exists())

		send(parsing(0, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			h.ServeHTTP(w, r)
			assert.True(t, exists(), "outer middleware still has its own files")
		})), upload(t, "outer", "scan", "a.txt", "one"))
	})
}
