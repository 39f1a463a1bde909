package main

import (
	"fmt"
	"os"
	"slices"

	"github.com/alecthomas/kong"

	"gitlab.com/gaugehouse/gaugehouse/internal/server"
)

type commandLine struct {
	Serve struct {
		File string `name:"config" type:"path" placeholder:"FILE" help:"YAML file of these settings. Flags and the environment override it."`
		server.Config
	} `cmd:"" help:"Run every role in one process."`
	adminCommands
	Version struct{} `cmd:"" help:"Print the version."`
}

// parse returns the command and its settings. It reads the arguments twice if
// they name a file, which then supplies the values that they leave out.
func parse(arguments []string) (string, *commandLine, error) {
	if len(arguments) == 0 {
		arguments = []string{"--help"}
	}
	parsed, line, err := parseWith(arguments)
	if err != nil {
		return "", nil, err
	}
	if path := line.Serve.File; path != "" && parsed.Command() == "serve" {
		if line, err = parseWithFile(arguments, parsed.Selected(), path); err != nil {
			return "", nil, fmt.Errorf("%s: %w", path, err)
		}
	}
	return parsed.Command(), line, nil
}

func parseWithFile(arguments []string, command *kong.Node, path string) (*commandLine, error) {
	file, err := readConfigFile(path)
	if err != nil {
		return nil, err
	}
	if err := file.check(command); err != nil {
		return nil, err
	}
	_, line, err := parseWith(arguments, kong.Resolvers(kong.ResolverFunc(file.resolve)))
	if err != nil {
		return nil, err
	}
	line.Serve.Collector = file.collector
	return line, nil
}

func parseWith(arguments []string, options ...kong.Option) (*kong.Context, *commandLine, error) {
	line := &commandLine{}
	parser, err := kong.New(line, append(options,
		kong.Name("gaugehouse"), kong.DefaultEnvars("GAUGEHOUSE"), kong.PostBuild(ignoreEmptyVariables),
		kong.Description("A multi-tenant OpenTelemetry metrics backend on ClickHouse."))...)
	if err != nil {
		return nil, nil, err
	}
	parsed, err := parser.Parse(arguments)
	return parsed, line, err
}

// ignoreEmptyVariables makes an empty variable mean the same as none, which is
// how Compose files and templates pass a setting that was left out.
func ignoreEmptyVariables(parser *kong.Kong) error {
	for _, command := range parser.Model.Children {
		for _, flag := range command.Flags {
			flag.Tag.Envs = slices.DeleteFunc(flag.Tag.Envs, func(name string) bool {
				value, set := os.LookupEnv(name)
				return set && value == ""
			})
		}
	}
	return nil
}
