// Command tinygo compiles a package to the small WASM. Run it in the root of the
// repository, as `make build SMALL=1` does.
//
// It calls TinyGo as a library, since TinyGo's own command and its C libraries
// cannot be had from the module proxy. The WASM needs no libc: it imports only
// what web/src/runtime/tinygo.ts supplies.
//
// The files under _overlay replace declarations of the same name in TinyGo, Go and
// safejs, and each says why. web/test/small checks them against Go itself.
//
// # Rules for code that goes into the WASM
//
//   - Only safejs's calls recover from a panic, so reach JavaScript through safejs and
//     never syscall/js.
//   - A goroutine's stack is 16 kB and does not grow, so do not recurse on input.
//     web/test/small/resources.test.mjs fails with less than 4 kB to spare.
//   - Package fmt shows errors, Stringers, text, bytes, booleans and integers. A
//     time.Time comes out as Unix seconds, and any other value as "?".
//   - A select takes the first case that is ready, and a mutex wakes its newest waiter.
//     Rely on the order of neither.
//   - Error and String methods must not wait. wasm-opt.sh lists the functions that
//     cannot.
//
// `KEEP_NAMES=1 make build SMALL=1` keeps function names, for profiles. `make lint`
// leaves this folder out, since it needs LLVM: run golangci-lint here with --build-tags
// llvm22.
package main

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"time"

	"github.com/gofrs/flock"
	"github.com/tinygo-org/tinygo/builder"
	"github.com/tinygo-org/tinygo/compileopts"
	"github.com/tinygo-org/tinygo/diagnostics"
)

// home is this module's folder.
const home = "tools/tinygo"

func main() {
	out := flag.String("o", "main.wasm", "the `file` to write")
	tags := flag.String("tags", "", "a build `tag`")
	flag.Parse()
	if err := compile(flag.Arg(0), *tags, *out); err != nil {
		diagnostics.CreateDiagnostics(err).WriteTo(os.Stderr, ".")
		os.Exit(1)
	}
}

func compile(pkg, tag, out string) error {
	if pkg == "" {
		return errors.New("name the package to compile")
	}
	self, err := os.Executable()
	if err != nil {
		return err
	}
	// TinyGo caches packages by their paths, so the folder is the same each time.
	inUse := flock.New(self + ".lock")
	if err := inUse.Lock(); err != nil {
		return err
	}
	defer inUse.Close()
	if err := prepareSources(self + "-sources"); err != nil {
		return fmt.Errorf("preparing the sources: %w", err)
	}
	builtins, err := output("clang-22", "--target=wasm32-unknown-wasi", "-w", "-print-libgcc-file-name")
	if err != nil {
		return err
	}
	config, err := builder.NewConfig(&compileopts.Options{
		Target: filepath.Join(home, "target.json"), Opt: "z", PanicStrategy: "print", Tags: []string{tag},
		InterpTimeout: 10 * time.Minute, InterpMaxLoopIterations: 1000,
		ExtLDFlags: []string{builtins}, SkipDWARF: true, Semaphore: make(chan struct{}, runtime.NumCPU()),
	})
	if err != nil {
		return err
	}
	scratch, err := os.MkdirTemp("", "tabonce-tinygo")
	if err != nil {
		return err
	}
	defer os.RemoveAll(scratch)
	result, err := builder.Build(pkg, out, scratch, config)
	if err != nil {
		return err
	}
	wasm, err := os.ReadFile(result.Binary)
	if err != nil {
		return err
	}
	return os.WriteFile(out, wasm, 0o644)
}
