//go:build unix

package demo_test

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tabonce/tabonce/internal/demo"
	"github.com/tabonce/tabonce/internal/pgtest"
)

// The tests in web/test drive the demo on SQLite.
func TestReportsWorkOnPostgreSQL(t *testing.T) {
	pg, err := pgtest.Start(t.Context())
	require.NoError(t, err)
	defer pg.Close()
	url, err := pg.NewDatabase(t.Context())
	require.NoError(t, err)
	d, err := demo.Open(t.Context(), demo.Config{Postgres: url})
	require.NoError(t, err)
	defer d.Close()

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
}
