// Command assets writes the library's browser files to a folder, for package
// assets or any web server to serve at /tabonce/. It builds them from the version
// of tabonce that your go.mod names, so they match your arbiter.
package main

import (
	"context"
	"flag"
	"os"

	"github.com/tabonce/tabonce/internal/bundle"
	"github.com/tabonce/tabonce/internal/command/cli"
)

func main() {
	cli.Main("assets", func(ctx context.Context, flags *flag.FlagSet, parse func() error) error {
		out := flags.String("o", "tabonce", "the `folder` to write to")
		quick := flags.Bool("quick", false, "skip brotli")
		demo := flags.Bool("demo", false, "build the demo page instead of the library")
		npm := flags.Bool("npm", false, "add the files that only the npm package has")
		tinygo := flags.String("tinygo", os.Getenv("TABONCE_TINYGO"), "the `command` from tools/tinygo, for the small WASM")
		if err := parse(); err != nil {
			return err
		}
		source, err := bundle.Own()
		if err != nil {
			return err
		}
		source.TinyGo = *tinygo
		build := source.Library
		if *demo {
			build = source.Demo
		} else if *npm {
			build = source.Package
		}
		files, err := build(ctx)
		if err != nil {
			return err
		}
		return files.Write(*out, *quick)
	})
}
