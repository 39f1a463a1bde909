package main

import (
	"fmt"

	"github.com/alecthomas/kong"

	"gitlab.com/gaugehouse/gaugehouse/internal/server"
)

type commandLine struct {
	Serve struct {
		File string `name:"config" placeholder:"FILE" help:"YAML file of these settings. Flags and the environment override it."`
		server.Config
	} `cmd:"" help:"Run every role in one process."`
	Version struct{} `cmd:"" help:"Print the version."`
}

// parse returns the command and its settings. It reads the arguments twice if
// they name a file, which then supplies the values that they leave out.
func parse(arguments []string) (string, *commandLine, error) {
	if len(arguments) == 0 {
		arguments = []string{"--help"}
	}
	command, line, err := parseWith(arguments)
	if err != nil || line.Serve.File == "" {
		return command, line, err
	}
	file, err := readConfigFile(line.Serve.File)
	if err == nil {
		command, line, err = parseWith(arguments, kong.Resolvers(file))
	}
	if err != nil {
		return "", nil, fmt.Errorf("%s: %w", file.path, err)
	}
	line.Serve.Collector = file.collector
	return command, line, nil
}

func parseWith(arguments []string, options ...kong.Option) (string, *commandLine, error) {
	line := &commandLine{}
	parser, err := kong.New(line, append(options,
		kong.Name("gaugehouse"), kong.DefaultEnvars("GAUGEHOUSE"),
		kong.Description("A multi-tenant OpenTelemetry metrics backend on ClickHouse."))...)
	if err != nil {
		return "", nil, err
	}
	parsed, err := parser.Parse(arguments)
	if err != nil {
		return "", line, err
	}
	return parsed.Command(), line, nil
}
