// Bench sends one workload to Gaugehouse, VictoriaMetrics and Prometheus, checks
// their answers, and prints what each used. It reads /proc, so it needs Linux.
package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"slices"
	"syscall"

	"github.com/alecthomas/kong"

	"gitlab.com/gaugehouse/gaugehouse/bench/noise"
	"gitlab.com/gaugehouse/gaugehouse/bench/report"
	"gitlab.com/gaugehouse/gaugehouse/bench/scenario"
)

func main() {
	var f flags
	command := kong.Parse(&f, choices(), kong.Name("bench"),
		kong.Description("Compare Gaugehouse with its peers. The report goes to stdout, progress to stderr."))
	if f.Noise {
		command.FatalIfErrorf(noise.Serve(os.Stdin, os.Stdout))
		return
	}
	command.FatalIfErrorf(run(&f))
}

// run prints what was measured and checked, even if a later variant fails.
func run(f *flags) error {
	config, err := f.config()
	if err != nil {
		return err
	}
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()
	// A closed stdout or stderr must not end the run before it has cleaned up.
	signal.Ignore(syscall.SIGPIPE)

	results := scenario.NewResults()
	err = measure(ctx, f, config, results)
	err = errors.Join(results.Err(), err)
	if len(results.Samples)+len(results.Refused) == 0 {
		return cmp.Or(err, errors.New("--variants, --scenarios and --queries together leave nothing to run"))
	}
	_, printErr := fmt.Print(report.Figures(results), report.Targets(results), report.Setup(config, f.Repeat, results))
	return errors.Join(err, printErr)
}

func measure(ctx context.Context, f *flags, config scenario.Config, results *scenario.Results) error {
	for _, v := range scenario.Variants {
		if !slices.Contains(f.Variants, v.Name) {
			continue
		}
		for range f.Repeat {
			if err := v.Run(ctx, config, results); err != nil {
				return err
			}
		}
	}
	return nil
}
