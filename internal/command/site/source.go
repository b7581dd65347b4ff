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

// Library builds the files that belong under /tabonce/, keeps them in data, and serves them.
func Library(ctx context.Context, data string) (http.Handler, error) {
	return serve(ctx, bundle.Source.Library, filepath.Join(data, "assets", "library"))
}

// Demo does the same for the demo page.
func Demo(ctx context.Context, data string) (http.Handler, error) {
	return serve(ctx, bundle.Source.Demo, filepath.Join(data, "assets", "demo"))
}

func serve(ctx context.Context, build func(bundle.Source, context.Context) (bundle.Files, error), dir string) (http.Handler, error) {
	slog.Info("building the browser's files, which is slow only the first time", "folder", dir)
	source, err := bundle.Own()
	if err != nil {
		return nil, err
	}
	files, err := build(source, ctx)
	if err != nil {
		return nil, err
	}
	if err := files.Write(dir, false); err != nil {
		return nil, err
	}
	return assets.Handler(os.DirFS(dir), ".")
}
