//go:build !embed

package site

import (
	"context"
	"log/slog"
	"net/http"
	"os"
	"path/filepath"

	"github.com/tabonce/tabonce/assets"
	"github.com/tabonce/tabonce/internal/bundle"
)

// Handler builds a part with the Go toolchain, keeps it under data, and serves it.
func Handler(ctx context.Context, part Part, data string) (http.Handler, error) {
	slog.Info("building the browser's files, which is slow only the first time", "part", part)
	source, err := bundle.Own()
	if err != nil {
		return nil, err
	}
	build := source.Library
	if part == Demo {
		build = source.Demo
	}
	files, err := build(ctx)
	if err != nil {
		return nil, err
	}
	dir := filepath.Join(data, "assets", string(part))
	if err := files.Write(dir, false); err != nil {
		return nil, err
	}
	return assets.Handler(os.DirFS(dir), ".")
}
