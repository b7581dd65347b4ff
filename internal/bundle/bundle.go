// Package bundle builds what browsers load, with the Go toolchain and no Node.
package bundle

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"

	"github.com/evanw/esbuild/pkg/api"
)

// Files are the output of a build, by name.
type Files map[string][]byte

// addHashed adds a file under a name that changes with its content.
func (f Files) addHashed(stem, ext string, data []byte) (name string) {
	name = fmt.Sprintf("%s-%.6x%s", stem, sha256.Sum256(data), ext)
	f[name] = data
	return name
}

// A Source is the source tree of this module, from which the files are built.
type Source struct {
	dir string
	// TinyGo is the path of tools/tinygo's command, which makes the library's WASM
	// a tenth of the size. Without it, Go compiles the library.
	TinyGo string
}

// Own finds the source that this program was compiled from, a checkout or the
// module cache, so that the assets always match it.
func Own() (Source, error) {
	_, file, _, _ := runtime.Caller(0)
	root := filepath.Join(file, "..", "..", "..")
	if _, err := os.Stat(filepath.Join(root, "web", "src")); err != nil {
		return Source{}, fmt.Errorf("the source of this program is needed to build its assets; it must not be vendored or built with -trimpath: %w", err)
	}
	return Source{dir: root}, nil
}

func (s Source) path(name string) string { return filepath.Join(s.dir, filepath.FromSlash(name)) }

const importURL = "import(/* webpackIgnore: true */ /* @vite-ignore */ "

// esbuild bundles and minifies one script or style sheet.
func (s Source) esbuild(entry string, opts api.BuildOptions) ([]byte, error) {
	opts.EntryPoints, opts.AbsWorkingDir = []string{s.path(entry)}, s.dir
	opts.Bundle, opts.Target, opts.Charset = true, api.ES2020, api.CharsetASCII
	opts.MinifyWhitespace, opts.MinifyIdentifiers, opts.MinifySyntax = true, true, true
	result := api.Build(opts)
	if len(result.Errors) > 0 {
		return nil, errors.New(strings.Join(api.FormatMessages(result.Errors, api.FormatMessagesOptions{}), ""))
	}
	return bytes.ReplaceAll(result.OutputFiles[0].Contents, []byte("IMPORT_URL("), []byte(importURL)), nil
}

// virtualModule supplies the module of that name.
func virtualModule(name, code string) api.Plugin {
	return api.Plugin{Name: name, Setup: func(b api.PluginBuild) {
		b.OnResolve(api.OnResolveOptions{Filter: "^" + name + "$"}, func(api.OnResolveArgs) (api.OnResolveResult, error) {
			return api.OnResolveResult{Path: name, Namespace: name}, nil
		})
		b.OnLoad(api.OnLoadOptions{Filter: ".", Namespace: name}, func(api.OnLoadArgs) (api.OnLoadResult, error) {
			return api.OnLoadResult{Contents: &code}, nil
		})
	}}
}
