//go:build unix

package server_test

import (
	"compress/gzip"
	"io"
	"net/http"
	"strconv"
	"strings"
	"testing"

	"github.com/andybalholm/brotli"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tabonce/tabonce/locks/server/idempotency"
)

// compressing answers with brotli or gzip, whichever the request offers.
func compressing(w http.ResponseWriter, r *http.Request, _ statement) {
	var body strings.Builder
	var compressor io.WriteCloser
	switch offer := r.Header.Get("Accept-Encoding"); {
	case strings.Contains(offer, "br"):
		w.Header().Set("Content-Encoding", "br")
		compressor = brotli.NewWriter(&body)
	case strings.Contains(offer, "gzip"):
		w.Header().Set("Content-Encoding", "gzip")
		compressor = gzip.NewWriter(&body)
	default:
		_, _ = io.WriteString(w, "report")
		return
	}
	_, _ = io.WriteString(compressor, "report")
	_ = compressor.Close()
	w.Header().Set("Content-Length", strconv.Itoa(body.Len()))
	_, _ = io.WriteString(w, body.String())
}

func TestAReplayIsInAnEncodingThatItsClientAccepts(t *testing.T) {
	inEachForm(t, func(t *testing.T, _ *testApp, guard func(handler, idempotency.Options) http.Handler) {
		h := guard(compressing, defaults)
		post := func(key, offer string) response {
			return send(h, newRequest(t.Context(), "/reports", key, "", "Accept-Encoding", offer))
		}
		first := post("k", "gzip, deflate, br, zstd")
		require.Equal(t, "gzip", first.header.Get("Content-Encoding"))
		for _, offer := range []string{"gzip", "br, GZIP;q=0.5", "*"} {
			assert.Equal(t, first.body, post("k", offer).body, offer)
		}
		for _, offer := range []string{"", "identity", "br", "*, gzip;q=0"} {
			got := post("k", offer)
			got.header.Del("Content-Type") // sniffed
			assert.Equal(t, response{200, "report", http.Header{"Idempotent-Replayed": {"true"}}}, got, offer)
		}
		post("no gzip", "br")
		assert.Equal(t, "report", post("no gzip", "").body)
	})
}

func TestAReplayThatItsClientCannotReadIsRefused(t *testing.T) {
	inEachForm(t, func(t *testing.T, s *testApp, guard func(handler, idempotency.Options) http.Handler) {
		h := guard(func(w http.ResponseWriter, r *http.Request, query statement) {
			w.Header().Set("Content-Type", "application/report+xml; charset=utf-8")
			w.Header().Set("Content-Encoding", "zstd")
			report(w, r, query)
		}, defaults)
		post := func(key, accept, encoding string) response {
			return send(h, newRequest(t.Context(), "/reports", key, "", "Accept", accept, "Accept-Encoding", encoding))
		}
		post("k", "application/report+xml", "zstd")
		for _, accept := range []string{"", "*/*", "application/*", "application/xml", "text/html, Application/Report+XML;q=0.1"} {
			assert.True(t, post("k", accept, "zstd").replayed(), accept)
		}
		for _, accept := range []string{"application/json", "text/*", "application/report+xml;q=0, */*"} {
			assertProblem(t, post("k", accept, "zstd"), 406, "status 201 and the Content-Type application/report+xml")
		}
		assertProblem(t, post("k", "*/*", "gzip"), 406, "Content-Encoding zstd")
		assert.Equal(t, 1, s.effects(t))

		post("ignored", "application/json", "")
		assert.True(t, post("ignored", "application/json", "").replayed(), "the handler ignores these headers")
	})
}
