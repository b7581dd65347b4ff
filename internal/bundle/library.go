package bundle

import (
	"context"
	"os"
	"path/filepath"
	"strconv"

	"github.com/evanw/esbuild/pkg/api"
)

// Library builds the files that are served under /tabonce/.
func (s Source) Library(ctx context.Context) (Files, error) {
	wasm, err := s.wasm(ctx, "./wasm")
	if err != nil {
		return nil, err
	}
	glue, err := s.goGlue(ctx)
	if err != nil {
		return nil, err
	}
	runtime, err := s.esbuild("web/src/runtime.ts", api.BuildOptions{Format: api.FormatESModule, Plugins: []api.Plugin{glue}})
	if err != nil {
		return nil, err
	}
	files := Files{}
	names := map[string]string{
		"WASM_FILE":    strconv.Quote("./" + files.addHashed("tabonce", ".wasm", wasm)),
		"RUNTIME_FILE": strconv.Quote("./" + files.addHashed("runtime", ".js", runtime)),
	}
	if files["tabonce.js"], err = s.esbuild("web/src/tabonce.ts", api.BuildOptions{Format: api.FormatIIFE, Define: names}); err != nil {
		return nil, err
	}
	if files["tabonce.mjs"], err = s.esbuild("web/src/module.ts", api.BuildOptions{Format: api.FormatESModule, Define: names}); err != nil {
		return nil, err
	}
	files["tabonce.d.ts"], err = os.ReadFile(s.path("web/src/api.d.ts"))
	return files, err
}

// goGlue provides the module "wasm_exec": the toolchain's own script, which must
// match the WASM, wrapped so that it leaves the page's globals alone.
func (s Source) goGlue(ctx context.Context) (api.Plugin, error) {
	root, err := s.goCommand(ctx, "env", "GOROOT")
	if err != nil {
		return api.Plugin{}, err
	}
	script, err := os.ReadFile(filepath.Join(root, "lib", "wasm", "wasm_exec.js"))
	module := "export default function (scope, Reflect) { let globalThis = scope;\n" + string(script) +
		"\nconst fs = scope.fs; globalThis = self; }"
	return api.Plugin{Name: "wasm_exec", Setup: func(b api.PluginBuild) {
		b.OnResolve(api.OnResolveOptions{Filter: "^wasm_exec$"}, func(args api.OnResolveArgs) (api.OnResolveResult, error) {
			return api.OnResolveResult{Path: args.Path, Namespace: "go"}, nil
		})
		b.OnLoad(api.OnLoadOptions{Filter: ".", Namespace: "go"}, func(api.OnLoadArgs) (api.OnLoadResult, error) {
			return api.OnLoadResult{Contents: &module}, nil
		})
	}}, err
}
