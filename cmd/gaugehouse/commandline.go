package main

import (
	"os"
	"slices"

	"github.com/alecthomas/kong"

	"gitlab.com/gaugehouse/gaugehouse/internal/configfile"
	"gitlab.com/gaugehouse/gaugehouse/internal/server"
)

type commandLine struct {
	Serve struct {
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
		if line, err = parseWithFile(arguments, path); err != nil {
			return "", nil, err
		}
	}
	return parsed.Command(), line, nil
}

func parseWithFile(arguments []string, path string) (*commandLine, error) {
	file, err := configfile.Read(path, server.FileFlags())
	if err != nil {
		return nil, err
	}
	_, line, err := parseWith(arguments, kong.Resolvers(resolver(file)))
	if err != nil {
		return nil, err
	}
	line.Serve.Collector = file.Collector
	return line, nil
}

// resolver yields to the environment, as kong would not.
func resolver(file *configfile.File) kong.ResolverFunc {
	return func(_ *kong.Context, _ *kong.Path, flag *kong.Flag) (any, error) {
		text := file.Value(flag.Name)
		if text == "" || slices.ContainsFunc(flag.Envs, func(name string) bool { return os.Getenv(name) != "" }) {
			return nil, nil
		}
		return text, nil
	}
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
