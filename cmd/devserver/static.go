package main

import (
	"net/http"
	"os"
	"path"
	"path/filepath"
	"strings"
)

// staticPages serves a folder. With -static . that holds the data folder, with
// its key, and perhaps .git or .env, so those are left out.
func staticPages(dir, data string) http.Handler {
	files := http.FileServer(http.Dir(dir))
	private, _ := os.Stat(data)
	hidden := func(name string) bool {
		for name = path.Clean(name); ; name = path.Dir(name) {
			info, _ := os.Stat(filepath.Join(dir, filepath.FromSlash(name)))
			if os.SameFile(info, private) || strings.HasPrefix(path.Base(name), ".") {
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
