package main

import (
	"net/http"
	"os"
	"path"
	"path/filepath"
	"strings"
)

// staticPages serves a folder. With -static . that holds the data folder, and
// perhaps mkcert's key, .git or .env, so those are left out.
func staticPages(s settings) http.Handler {
	files := http.FileServer(http.Dir(s.static))
	data, _ := os.Stat(s.Data)
	key, _ := os.Stat(s.key)
	hidden := func(name string) bool {
		for name = path.Clean(name); ; name = path.Dir(name) {
			info, _ := os.Stat(filepath.Join(s.static, filepath.FromSlash(name)))
			if os.SameFile(info, data) || os.SameFile(info, key) || strings.HasPrefix(path.Base(name), ".") {
				return true
			}
			if name == "/" {
				return false
			}
		}
	}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if hidden(r.URL.Path) {
			http.NotFound(w, r)
			return
		}
		w.Header().Set("Cache-Control", "no-cache") // pages under development change
		files.ServeHTTP(w, r)
	})
}
