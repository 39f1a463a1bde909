// Gaugehouse is a multi-tenant OpenTelemetry metrics backend on ClickHouse.
package main

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"runtime/debug"
	"syscall"

	"gitlab.com/gaugehouse/gaugehouse/internal/cli/output"
	"gitlab.com/gaugehouse/gaugehouse/internal/storage/embedded"
)

// version is set by the Makefile.
var version string

type versionCommand struct{}

func (versionCommand) run(_ context.Context, std streams) error {
	return std.result("%s %s", programName, version)
}

func main() {
	embedded.RunChildIfAsked()
	if info, known := debug.ReadBuildInfo(); known && version == "" {
		version = info.Main.Version
	}
	// It is never stopped, or a late SIGTERM would turn a clean exit into a kill.
	ctx, _ := signal.NotifyContext(context.Background(), syscall.SIGINT, syscall.SIGTERM)
	// Another Ctrl-C ends the process at once: the buffer is on disk. SIGTERM does
	// not, since one sent to a process group comes again from make or a wrapper.
	context.AfterFunc(ctx, func() { signal.Reset(syscall.SIGINT) })
	if err := run(ctx, os.Args[1:], streams{os.Stdin, os.Stdout, os.Stderr}); err != nil {
		fmt.Fprintln(os.Stderr, "gaugehouse:", output.EscapedLines(err.Error()))
		os.Exit(exitCode(err))
	}
}

func run(ctx context.Context, arguments []string, std streams) error {
	if asksForCompletion(arguments) {
		return complete(arguments, std.out)
	}
	command, line, err := parse(arguments)
	switch {
	case err != nil:
		return err
	case line.chosen != nil:
		return line.chosen.run(ctx, std)
	case command == "check":
		return line.Check.run(std.out)
	}
	line.Serve.Version = version
	go paceCollector(ctx)
	return serve(ctx, line.Serve.Config, line.Serve.SetAsideCorruptBuffer, std.out, std.err)
}
