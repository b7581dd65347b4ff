package bundle

import (
	"context"
	"encoding/base64"
	"strconv"

	"github.com/evanw/esbuild/pkg/api"
)

// Package builds the npm package: the library's files, and some that no server needs.
func (s Source) Package(ctx context.Context) (Files, error) {
	b, err := s.library(ctx)
	if err != nil {
		return nil, err
	}
	b.addPortableModule()
	return b.files, b.err
}

// addPortableModule adds a module for bundlers that would leave a WASM file behind.
func (b *libraryBuild) addPortableModule() {
	b.files["wasm.mjs"] = []byte("export default " + strconv.Quote(base64.StdEncoding.EncodeToString(b.wasm)) + ";\n")
	b.names["WASM_AS_SCRIPT"] = "true"
	b.modules = append(b.modules, api.Plugin{Name: "wasm_as_script", Setup: func(build api.PluginBuild) {
		build.OnResolve(api.OnResolveOptions{Filter: "^wasm_as_script$"}, func(api.OnResolveArgs) (api.OnResolveResult, error) {
			return api.OnResolveResult{Path: "./wasm.mjs", External: true}, nil
		})
	}})
	b.files["portable.mjs"] = b.script("module.ts", api.FormatESModule, "")
}
