package bundle

import (
	"context"
	"encoding/json"
	"os"
	"strconv"
	"strings"

	"github.com/evanw/esbuild/pkg/api"
)

// Demo builds the demo page.
func (s Source) Demo(ctx context.Context) (Files, error) {
	wasm, err := s.goWASM(ctx, "./demo/tab", "")
	if err != nil {
		return nil, err
	}
	samples, err := s.samples()
	if err != nil {
		return nil, err
	}
	files := Files{}
	names := map[string]string{"DEMO_FILE": strconv.Quote("/" + files.addHashed("demo", ".wasm", wasm)), "SAMPLES": string(samples)}
	if files["demo.js"], err = s.esbuild("demo/page/main.ts", api.BuildOptions{Format: api.FormatESModule, Define: names}); err != nil {
		return nil, err
	}
	if files["demo.css"], err = s.esbuild("demo/page/style.css", api.BuildOptions{}); err != nil {
		return nil, err
	}
	files["index.html"], err = os.ReadFile(s.path("demo/page/index.html"))
	return files, err
}

// samples reads the code that the cards show, without a first line that only our build needs.
func (s Source) samples() ([]byte, error) {
	samples := map[string]map[string]string{}
	for _, job := range []string{"report", "cache", "orders"} {
		samples[job] = map[string]string{}
		for language, folder := range map[string]string{"go": "demo/internal/samples/", "js": "demo/page/samples/"} {
			source, err := os.ReadFile(s.path(folder + job + "." + language))
			if err != nil {
				return nil, err
			}
			_, code, _ := strings.Cut(string(source), "\n")
			samples[job][language] = strings.TrimSpace(code)
		}
	}
	return json.Marshal(samples)
}
