package bundle

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

// libraryWASM compiles the library, with a build tag if one is given.
func (s Source) libraryWASM(ctx context.Context, tag string) ([]byte, error) {
	if s.TinyGo == "" {
		return s.goWASM(ctx, "./wasm", tag)
	}
	return s.compile(ctx, "./wasm", s.TinyGo, "-tags="+tag)
}

func (s Source) goWASM(ctx context.Context, pkg, tag string) ([]byte, error) {
	module, err := s.compile(ctx, pkg, "go", "build", "-mod=readonly", "-trimpath", "-buildvcs=false", "-ldflags=-s -w -buildid=",
		"-gcflags=all=-l", // inlining would add 70 kB to the download, to save about 0.1 ms a call
		"-tags="+tag)
	if err != nil {
		return nil, err
	}
	return joinSegments(module)
}

func (s Source) compile(ctx context.Context, pkg, compiler string, args ...string) ([]byte, error) {
	dir, err := os.MkdirTemp("", "tabonce-wasm")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(dir)
	out := filepath.Join(dir, "main.wasm")
	if _, err := s.run(ctx, compiler, append(args, "-o", out, pkg)...); err != nil {
		return nil, err
	}
	return os.ReadFile(out)
}

func (s Source) run(ctx context.Context, program string, args ...string) (string, error) {
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Dir, cmd.Env = s.dir, append(os.Environ(), "GOOS=js", "GOARCH=wasm", "GOWORK=off")
	out, err := cmd.Output()
	if exit := (*exec.ExitError)(nil); errors.As(err, &exit) {
		return "", fmt.Errorf("%s: %s", cmd, exit.Stderr)
	}
	return strings.TrimSpace(string(out)), err
}
