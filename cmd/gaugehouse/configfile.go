package main

import (
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/alecthomas/kong"
	"go.yaml.in/yaml/v3"
)

const collectorKey = "collector"

// configFile supplies flags from YAML, whose keys are the flags' names with
// "_" or "-" between words.
type configFile struct {
	path      string
	settings  []setting
	collector map[string]any
}

type setting struct {
	flag       string
	key, value *yaml.Node
}

func readConfigFile(path string) (*configFile, error) {
	f := &configFile{path: path}
	file, err := os.Open(path)
	if err != nil {
		return f, errors.Unwrap(err)
	}
	defer func() { _ = file.Close() }()
	for decoder := yaml.NewDecoder(file); ; {
		var document yaml.Node
		if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
			return f, nil
		} else if err != nil {
			return f, err
		}
		if err := f.add(document.Content[0]); err != nil {
			return f, err
		}
	}
}

func (f *configFile) add(root *yaml.Node) error {
	if root.Kind != yaml.MappingNode && !isNull(root) {
		return fmt.Errorf(`line %d: expected settings such as "retention: 30d"`, root.Line)
	}
	for pair := range slices.Chunk(root.Content, 2) {
		s := setting{flag: strings.ReplaceAll(pair[0].Value, "_", "-"), key: pair[0], value: pair[1]}
		if earlier := f.find(s.flag); earlier != nil {
			return fmt.Errorf("line %d: %s is already set on line %d", s.key.Line, s.key.Value, earlier.key.Line)
		}
		f.settings = append(f.settings, s)
		if s.flag == collectorKey {
			if err := s.value.Decode(&f.collector); err != nil {
				return err
			}
		}
	}
	return nil
}

func isNull(node *yaml.Node) bool { return node.ShortTag() == "!!null" }

func (f *configFile) find(flag string) *setting {
	if i := slices.IndexFunc(f.settings, func(s setting) bool { return s.flag == flag }); i >= 0 {
		return &f.settings[i]
	}
	return nil
}

// Validate implements kong.Resolver: a misspelt key must not be ignored.
func (f *configFile) Validate(application *kong.Application) error {
	known := []string{collectorKey}
	for _, command := range application.Children {
		for _, flag := range command.Flags {
			if flag.Name != "config" {
				known = append(known, flag.Name)
			}
		}
	}
	for _, s := range f.settings {
		if !slices.Contains(known, s.flag) {
			return fmt.Errorf("line %d: %q is not a setting; there are %s",
				s.key.Line, s.key.Value, strings.ReplaceAll(strings.Join(known, ", "), "-", "_"))
		}
	}
	return nil
}

// Resolve implements kong.Resolver.
func (f *configFile) Resolve(_ *kong.Context, _ *kong.Path, flag *kong.Flag) (any, error) {
	s := f.find(flag.Name)
	if s == nil || isNull(s.value) || slices.ContainsFunc(flag.Envs, func(name string) bool { return os.Getenv(name) != "" }) {
		return nil, nil
	}
	var text string
	if err := s.value.Decode(&text); err != nil {
		return nil, fmt.Errorf("line %d: %s needs a single value", s.key.Line, s.key.Value)
	}
	return text, nil
}
