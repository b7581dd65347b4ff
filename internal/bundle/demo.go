package bundle

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"regexp"
	"strconv"
	"strings"

	"github.com/evanw/esbuild/pkg/api"
)

// Demo builds the demo page.
func (s Source) Demo(ctx context.Context) (Files, error) {
	wasm, err := s.goWASM(ctx, "./wasm/demo", "")
	if err != nil {
		return nil, err
	}
	samples, err := s.samples()
	if err != nil {
		return nil, err
	}
	files := Files{}
	names := map[string]string{"DEMO_FILE": strconv.Quote("/" + files.addHashed("demo", ".wasm", wasm)), "SAMPLES": string(samples)}
	if files["demo.js"], err = s.esbuild("web/demo/main.ts", api.BuildOptions{Format: api.FormatESModule, Define: names}); err != nil {
		return nil, err
	}
	if files["demo.css"], err = s.esbuild("web/demo/style.css", api.BuildOptions{}); err != nil {
		return nil, err
	}
	files["index.html"], err = os.ReadFile(s.path("web/demo/index.html"))
	return files, err
}

// samples cuts the code that the cards show out of the files that are tested.
func (s Source) samples() ([]byte, error) {
	samples := map[string]map[string]string{}
	for _, job := range []string{"report", "cache", "orders"} {
		samples[job] = map[string]string{}
		region := regexp.MustCompile(`(?ms)^([ \t]*)// #region ` + job + `\r?\n(.*?)\s*// #endregion`)
		for language, file := range map[string]string{"go": "wasm/demo/" + job + ".go", "js": "web/demo/samples.js"} {
			source, err := os.ReadFile(s.path(file))
			if err != nil {
				return nil, err
			}
			m := region.FindStringSubmatch(string(source))
			if m == nil {
				return nil, fmt.Errorf("%s has no region %s", file, job)
			}
			samples[job][language] = strings.ReplaceAll("\n"+m[2], "\n"+m[1], "\n")[1:]
		}
	}
	return json.Marshal(samples)
}
