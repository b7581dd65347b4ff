package main

import (
	"net/http"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// mkcert writes its files to the current folder, which -static . serves.
func TestStaticPagesLeaveOutTheUsersKey(t *testing.T) {
	s := settings{static: t.TempDir()}
	s.key = filepath.Join(s.static, "localhost-key.pem")
	for name, want := range map[string]int{"localhost-key.pem": http.StatusNotFound, "page.html": http.StatusOK} {
		require.NoError(t, os.WriteFile(filepath.Join(s.static, name), nil, 0o600))
		assert.HTTPStatusCode(t, staticPages(s).ServeHTTP, http.MethodGet, "/"+name, nil, want)
	}
}
