//go:build unix

package server_test

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tabonce/tabonce/demo/server"
	"github.com/tabonce/tabonce/internal/test/pgtest"
)

// The tests in web/test drive the demo on SQLite.
func TestReportsAndCountsWorkOnPostgreSQL(t *testing.T) {
	pg, err := pgtest.Start(t.Context())
	require.NoError(t, err)
	defer pg.Close()
	url, err := pg.NewDatabase(t.Context())
	require.NoError(t, err)
	d, err := server.Open(t.Context(), server.Config{Postgres: url})
	require.NoError(t, err)
	defer func() { _ = d.Close() }()

	report := func(level, day string) string {
		body := strings.NewReader(`{"day":"` + day + `"}`)
		w, r := httptest.NewRecorder(), httptest.NewRequestWithContext(t.Context(), http.MethodPost, "/demo/api/report/"+level, body)
		r.Header.Set("Demo-Room", "room")
		r.Header.Set("Idempotency-Key", "key")
		d.ServeHTTP(w, r)
		return w.Body.String()
	}
	assert.Contains(t, report("all", "2030-01-31"), "Report 1,")
	assert.Contains(t, report("all", "2030-01-31"), "Report 1,")
	assert.Contains(t, report("none", "2030-01-31"), "Report 2,")
	assert.Contains(t, report("none", "tomorrow"), "the body must be")

	require.NoError(t, d.Close())
	d, err = server.Open(t.Context(), server.Config{Postgres: url})
	require.NoError(t, err)
	w := httptest.NewRecorder()
	d.ServeHTTP(w, httptest.NewRequestWithContext(t.Context(), http.MethodGet, "/demo/room?room=room", nil))
	assert.Contains(t, w.Body.String(), `"report/all":{"triggers":0,"requests":2,"executions":1,`)
}
