package bundle

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"

	"github.com/evanw/esbuild/pkg/api"
)

// Library builds the files that are served under /tabonce/.
func (s Source) Library(ctx context.Context) (Files, error) {
	b, err := s.library(ctx)
	if err != nil {
		return nil, err
	}
	return b.files, b.err
}

// A libraryBuild collects the files and the errors of one build.
type libraryBuild struct {
	Source
	files Files
	err   error
	wasm  []byte
	names map[string]string // what web/src/build.d.ts declares
	mark  string
	glue  api.Plugin
}

func (s Source) library(ctx context.Context) (*libraryBuild, error) {
	wasm, err := s.libraryWASM(ctx, "")
	if err != nil {
		return nil, err
	}
	glue, err := s.goGlue(ctx)
	if err != nil {
		return nil, err
	}
	mark := fmt.Sprintf("tabonce %.6x", sha256.Sum256(wasm))
	b := &libraryBuild{Source: s, files: Files{}, wasm: withCustomSection(wasm, mark), mark: mark, glue: glue}
	b.names = map[string]string{"WASM_MARK": strconv.Quote(mark), "SMALL": strconv.FormatBool(s.TinyGo != ""), "WASM_AS_SCRIPT": "false"}

	module := api.BuildOptions{Format: api.FormatESModule}
	b.addHashed("WASM_FILE", "tabonce", ".wasm", b.wasm)
	b.addHashed("RUNTIME_FILE", "runtime", ".js", b.script("runtime.ts", module))
	b.addHashed("WORKER_FILE", "worker", ".js", b.script("runtime.ts", api.BuildOptions{Format: api.FormatIIFE, GlobalName: "tabonceRuntime"}))
	b.files["tabonce.js"] = b.script("tabonce.ts", api.BuildOptions{Format: api.FormatIIFE})
	b.files["tabonce.mjs"] = b.script("module.ts", module)
	b.files["tabonce.d.ts"] = b.read("api.d.ts")
	return b, nil
}

// addHashed adds a file, and defines a constant with its name for the scripts built after it.
func (b *libraryBuild) addHashed(constant, stem, ext string, data []byte) {
	b.names[constant] = strconv.Quote("./" + b.files.addHashed(stem, ext, data))
}

// script bundles a file of web/src.
func (b *libraryBuild) script(entry string, opts api.BuildOptions) []byte {
	opts.Define, opts.Plugins = b.names, append(opts.Plugins, b.glue)
	code, err := b.esbuild("web/src/"+entry, opts)
	b.err = errors.Join(b.err, err)
	return code
}

func (b *libraryBuild) read(name string) []byte {
	data, err := os.ReadFile(b.path("web/src/" + name))
	b.err = errors.Join(b.err, err)
	return data
}

// goGlue provides the module "wasm_exec": the toolchain's own script, which must
// match the WASM, wrapped so that it leaves the page's globals alone.
func (s Source) goGlue(ctx context.Context) (api.Plugin, error) {
	root, err := s.run(ctx, "go", "env", "GOROOT")
	if err != nil {
		return api.Plugin{}, err
	}
	script, err := os.ReadFile(filepath.Join(root, "lib", "wasm", "wasm_exec.js"))
	return virtualModule("wasm_exec", "export default function (scope, Reflect, realGlobal) { let globalThis = scope;\n"+
		string(script)+"\nconst fs = scope.fs; globalThis = realGlobal; }"), err
}
