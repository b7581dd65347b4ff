// Package cli gives the commands one way to take flags, to stop and to fail.
package cli

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"os/signal"
	"strings"
	"syscall"
)

// Main runs a command, which defines its flags and then calls parse. The
// context ends on SIGINT or SIGTERM; a second signal kills.
func Main(name string, run func(ctx context.Context, flags *flag.FlagSet, parse func() error) error) {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop)
	flags := flag.NewFlagSet(name, flag.ContinueOnError)
	flags.SetOutput(io.Discard)
	err := run(ctx, flags, func() error {
		err := flags.Parse(os.Args[1:])
		if err == nil && flags.NArg() > 0 {
			err = fmt.Errorf("unexpected argument %q", flags.Arg(0))
		}
		if err != nil {
			return fmt.Errorf("%w (-help lists the flags)", err)
		}
		return nil
	})
	switch {
	case errors.Is(err, flag.ErrHelp):
		flags.SetOutput(os.Stdout)
		flags.Usage()
	case err != nil:
		fmt.Fprintf(os.Stderr, "%s: %s\n", name, strings.ReplaceAll(err.Error(), "\n\t", " ")) // pgx indents a list
		os.Exit(1)
	}
}

// FillFromEnvironment gives each flag that was not on the command line the value
// of its variable, if that is not empty: TABONCE_LOG_LEVEL for -log-level.
func FillFromEnvironment(flags *flag.FlagSet) (err error) {
	given := map[string]bool{}
	flags.Visit(func(f *flag.Flag) { given[f.Name] = true })
	flags.VisitAll(func(f *flag.Flag) {
		variable := "TABONCE_" + strings.ToUpper(strings.ReplaceAll(f.Name, "-", "_"))
		if value := os.Getenv(variable); value != "" && !given[f.Name] && err == nil {
			if err = f.Value.Set(value); err != nil {
				err = fmt.Errorf("invalid value %q for %s: %w", value, variable, err)
			}
		}
	})
	return err
}

// List is a flag whose values may be repeated, or separated by commas or spaces.
type List []string

func (l *List) String() string { return strings.Join(*l, ",") }

// Set implements flag.Value.
func (l *List) Set(values string) error {
	*l = append(*l, strings.Fields(strings.ReplaceAll(values, ",", " "))...)
	return nil
}
