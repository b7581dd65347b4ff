// Package bundle builds what browsers load, with the Go toolchain and no Node.
package bundle

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"

	"github.com/evanw/esbuild/pkg/api"
)

// Files are the products of a build, by name.
type Files map[string][]byte

// addHashed adds a file under a name that changes with its content.
func (f Files) addHashed(stem, ext string, data []byte) (name string) {
	name = fmt.Sprintf("%s-%.6x%s", stem, sha256.Sum256(data), ext)
	f[name] = data
	return name
}

// A Source is the folder of this module.
type Source string

// Own finds the source that this program was compiled from, a checkout or the
// module cache, so that the assets always match it.
func Own() (Source, error) {
	_, file, _, _ := runtime.Caller(0)
	root := filepath.Join(file, "..", "..", "..")
	if _, err := os.Stat(filepath.Join(root, "web", "src")); err != nil {
		return "", fmt.Errorf("the source of this program is needed to build its assets; it must not be vendored or built with -trimpath: %w", err)
	}
	return Source(root), nil
}

func (s Source) path(name string) string { return filepath.Join(string(s), filepath.FromSlash(name)) }

func (s Source) goCommand(ctx context.Context, args ...string) (string, error) {
	cmd := exec.CommandContext(ctx, "go", args...)
	cmd.Dir, cmd.Env = string(s), append(os.Environ(), "GOOS=js", "GOARCH=wasm", "GOWORK=off")
	out, err := cmd.Output()
	if exit := (*exec.ExitError)(nil); errors.As(err, &exit) {
		return "", fmt.Errorf("go %s: %s", args[0], exit.Stderr)
	}
	return strings.TrimSpace(string(out)), err
}

func (s Source) wasm(ctx context.Context, pkg string) ([]byte, error) {
	dir, err := os.MkdirTemp("", "tabonce-wasm")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(dir)
	out := filepath.Join(dir, "main.wasm")
	_, err = s.goCommand(ctx, "build", "-mod=readonly", "-trimpath", "-buildvcs=false", "-ldflags=-s -w -buildid=",
		"-gcflags=all=-l", // inlining would add 70 kB to the download, to save about 0.1 ms a call
		"-o", out, pkg)
	if err != nil {
		return nil, err
	}
	module, err := os.ReadFile(out)
	if err != nil {
		return nil, err
	}
	return joinSegments(module)
}

// esbuild bundles and minifies one script or style sheet.
func (s Source) esbuild(entry string, opts api.BuildOptions) ([]byte, error) {
	opts.EntryPoints, opts.AbsWorkingDir = []string{s.path(entry)}, string(s)
	opts.Bundle, opts.Target, opts.Charset = true, api.ES2020, api.CharsetASCII
	opts.MinifyWhitespace, opts.MinifyIdentifiers, opts.MinifySyntax = true, true, true
	result := api.Build(opts)
	if len(result.Errors) > 0 {
		return nil, errors.New(strings.Join(api.FormatMessages(result.Errors, api.FormatMessagesOptions{}), ""))
	}
	return result.OutputFiles[0].Contents, nil
}
