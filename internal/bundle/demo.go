package bundle

import (
	"context"
	"os"
	"strconv"

	"github.com/evanw/esbuild/pkg/api"
)

// Demo builds the demo page.
func (s Source) Demo(ctx context.Context) (Files, error) {
	wasm, err := s.wasm(ctx, "./wasm/demo")
	if err != nil {
		return nil, err
	}
	files := Files{}
	names := map[string]string{"DEMO_FILE": strconv.Quote("/" + files.addHashed("demo", ".wasm", wasm))}
	if files["demo.js"], err = s.esbuild("web/demo/main.ts", api.BuildOptions{Format: api.FormatESModule, Define: names}); err != nil {
		return nil, err
	}
	if files["demo.css"], err = s.esbuild("web/demo/style.css", api.BuildOptions{}); err != nil {
		return nil, err
	}
	files["index.html"], err = os.ReadFile(s.path("web/demo/index.html"))
	return files, err
}
