//go:build embed

package site

import (
	"context"
	"embed"
	"net/http"

	"github.com/tabonce/tabonce/assets"
)

// These are two variables, so that a command without the demo is linked without its files.
var (
	//go:embed built/library
	library embed.FS
	//go:embed built/demo
	demo embed.FS
)

// Library serves the files that belong under /tabonce/.
func Library(context.Context, string) (http.Handler, error) {
	return assets.Handler(library, "built/library")
}

// Demo serves the demo page.
func Demo(context.Context, string) (http.Handler, error) { return assets.Handler(demo, "built/demo") }
