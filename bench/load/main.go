//go:build unix

// Command bench takes the server-side measurements of `make bench`. It prints one
// JSON object of named series, which bench turns into tables.
package main

import (
	"context"
	"encoding/json"
	"flag"
	"fmt"
	"maps"
	"os"
	"slices"

	"github.com/tabonce/tabonce/internal/command/cli"
)

const rounds = 5

// series holds a figure for each round, by what was measured.
type series map[string][]float64

func (s series) add(name string, figure float64) { s[name] = append(s[name], figure) }

var measurements = map[string]func(context.Context, *rig) (series, error){
	"servers":     compareServers,
	"disk":        compareDisks,
	"crowd":       measureManyTabs,
	"neighbour":   timeNeighbour,
	"idempotency": timeMiddleware,
}

func main() {
	cli.Main("bench", func(ctx context.Context, flags *flag.FlagSet, parse func() error) error {
		var r rig
		defer r.close()
		names := slices.Sorted(maps.Keys(measurements))
		name := flags.String("measure", "", fmt.Sprint("one of ", names))
		flags.StringVar(&r.arbiter, "arbiter", "bin/arbiter", "the `program` that make build made")
		noise := flags.String("noise", "", "for -measure neighbour to set: the `address` of an arbiter to keep busy")
		if err := parse(); err != nil {
			return err
		}
		if *noise != "" {
			return makeNoise(ctx, &r, server{address: *noise})
		}
		measure := measurements[*name]
		if measure == nil {
			return fmt.Errorf("-measure %q is not one of %v", *name, names)
		}
		figures, err := measure(ctx, &r)
		if err != nil {
			return err
		}
		return json.NewEncoder(os.Stdout).Encode(figures)
	})
}
