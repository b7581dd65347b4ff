package bundle

import (
	"bytes"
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
	inMemory, err := s.libraryWASM(ctx, "memory")
	if err != nil {
		return nil, err
	}
	b.addPortableModule()
	b.addTesting(inMemory)
	b.addReact()
	return b.files, b.err
}

// addPortableModule adds a module for bundlers that would leave a WASM file behind.
func (b *libraryBuild) addPortableModule() {
	b.files["wasm.mjs"] = []byte(asModule(b.wasm))
	b.names["WASM_AS_SCRIPT"] = "true"
	beside := api.Plugin{Name: "wasm_as_script", Setup: func(build api.PluginBuild) {
		build.OnResolve(api.OnResolveOptions{Filter: "^wasm_as_script$"}, func(api.OnResolveArgs) (api.OnResolveResult, error) {
			return api.OnResolveResult{Path: "./wasm.mjs", External: true}, nil
		})
	}}
	b.files["portable.mjs"] = b.script("module.ts", api.BuildOptions{Format: api.FormatESModule, Plugins: []api.Plugin{beside}})
}

func (b *libraryBuild) addTesting(wasm []byte) {
	loader := "export default function (window) { const globalThis = window, { document, navigator, location, origin } = window;\n" +
		string(b.files["tabonce.js"]) + "}"
	b.files["testing.mjs"] = b.script("testing/index.ts", api.BuildOptions{
		Format: api.FormatESModule,
		Inject: []string{b.path("web/src/testing/globals.ts")},
		Plugins: []api.Plugin{
			virtualModule("testing_wasm", asModule(withCustomSection(wasm, b.mark))),
			virtualModule("loader_function", loader),
		},
	})
	b.addTypes("testing")
}

func (b *libraryBuild) addReact() {
	b.files["react.mjs"] = b.script("react/index.ts", api.BuildOptions{
		Format: api.FormatESModule, External: []string{"react", "tabonce"}, Banner: map[string]string{"js": `"use client";`},
	})
	b.addTypes("react")
}

func (b *libraryBuild) addTypes(entry string) {
	b.files[entry+".d.ts"] = bytes.ReplaceAll(b.read(entry+"/api.d.ts"), []byte(`"../api"`), []byte(`"./tabonce.js"`))
}

func asModule(wasm []byte) string {
	return "export default " + strconv.Quote(base64.StdEncoding.EncodeToString(wasm)) + ";\n"
}
