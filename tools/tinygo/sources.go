package main

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

const safejs = "github.com/hack-pad/safejs"

// prepareSources fills dir with TinyGo's, Go's and safejs's source, each with its
// folder of _overlay applied, and points TinyGo at them.
func prepareSources(dir string) error {
	if err := os.RemoveAll(dir); err != nil {
		return err
	}
	for name, find := range map[string][]string{
		"go":     {"env", "GOROOT"},
		"tinygo": {"list", "-C", home, "-f", "{{.Module.Dir}}", "github.com/tinygo-org/tinygo/goenv"},
		"safejs": {"list", "-e", "-f", "{{.Module.Dir}}", safejs},
	} {
		original, err := output("go", find...)
		if err != nil {
			return err
		}
		if err := mirror(filepath.Join(dir, name), original, filepath.Join(home, "_overlay", name)); err != nil {
			return err
		}
	}
	modfile := filepath.Join(dir, "go.mod")
	if err := errors.Join(copyFile(modfile, "go.mod"), copyFile(filepath.Join(dir, "go.sum"), "go.sum")); err != nil {
		return err
	}
	if _, err := output("go", "mod", "edit", "-replace", safejs+"="+filepath.Join(dir, "safejs"), modfile); err != nil {
		return err
	}
	return errors.Join(
		os.Mkdir(filepath.Join(dir, "tinygo", "src", "net"), 0o755), // a git submodule, which the module lacks
		os.Setenv("GOROOT", filepath.Join(dir, "go")),
		os.Setenv("TINYGOROOT", filepath.Join(dir, "tinygo")),
		os.Setenv("GOFLAGS", "'-modfile="+modfile+"' -buildvcs=false"),
		os.Setenv("GOWORK", "off"),
		os.Setenv("WASMOPT", filepath.Join(home, "wasm-opt.sh")),
	)
}

func output(program string, args ...string) (string, error) {
	cmd := exec.Command(program, args...)
	cmd.Stderr = os.Stderr
	out, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("%s %s: %w", program, args[0], err)
	}
	return strings.TrimSpace(string(out)), nil
}

func copyFile(to, from string) error {
	data, err := os.ReadFile(from)
	if err != nil {
		return err
	}
	return os.WriteFile(to, data, 0o644)
}
