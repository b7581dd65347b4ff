//go:build embed

package site

import (
	"context"
	"embed"
	"net/http"

	"github.com/tabonce/tabonce/assets"
)

//go:embed built
var built embed.FS

// Handler serves a part from the files that `make build` put in the binary.
func Handler(_ context.Context, part Part, _ string) (http.Handler, error) {
	return assets.Handler(built, "built/"+string(part))
}
