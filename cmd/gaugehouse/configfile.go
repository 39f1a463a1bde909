package main

import (
	"errors"
	"fmt"
	"os"
	"reflect"
	"slices"
	"strings"

	"github.com/alecthomas/kong"
	"go.yaml.in/yaml/v3"

	"gitlab.com/gaugehouse/gaugehouse/internal/yamlfile"
)

const collectorKey = "collector"

// configFile supplies flags from YAML, whose keys are the flags' names with
// "_" or "-" between words.
type configFile struct {
	settings  []setting
	collector map[string]any
}

type setting struct {
	flag   string
	key    *yaml.Node
	text   string // empty leaves the flag alone
	isList bool   // text joins its elements as a flag would
}

func readConfigFile(path string) (*configFile, error) {
	f := &configFile{}
	file, err := os.Open(path)
	if err != nil {
		return nil, errors.Unwrap(err)
	}
	defer func() { _ = file.Close() }()
	roots, err := yamlfile.Documents(file)
	if err != nil {
		return nil, err
	}
	for _, root := range roots {
		if err := f.add(root); err != nil {
			return nil, err
		}
	}
	return f, nil
}

func (f *configFile) add(root *yaml.Node) error {
	if root.Kind != yaml.MappingNode && root.ShortTag() != "!!null" {
		return fmt.Errorf(`line %d: expected settings such as "retention: 30d"`, root.Line)
	}
	for pair := range slices.Chunk(root.Content, 2) {
		s := setting{flag: strings.ReplaceAll(pair[0].Value, "_", "-"), key: pair[0]}
		if earlier := f.find(s.flag); earlier != nil {
			return fmt.Errorf("line %d: %s is already set on line %d", s.key.Line, s.key.Value, earlier.key.Line)
		}
		if s.flag == collectorKey {
			if err := pair[1].Decode(&f.collector); err != nil {
				return fmt.Errorf("line %d: %s needs a map of processors and pipelines: %w", s.key.Line, collectorKey, err)
			}
		} else if list := []string(nil); pair[1].Kind == yaml.SequenceNode && pair[1].Decode(&list) == nil {
			s.text, s.isList = kong.JoinEscaped(list, ','), true
		} else if pair[1].Decode(&s.text) != nil {
			return s.notSingle()
		}
		f.settings = append(f.settings, s)
	}
	return nil
}

func (s setting) notSingle() error {
	return fmt.Errorf("line %d: %s needs a single value", s.key.Line, s.key.Value)
}

func (f *configFile) find(flag string) *setting {
	if i := slices.IndexFunc(f.settings, func(s setting) bool { return s.flag == flag }); i >= 0 {
		return &f.settings[i]
	}
	return nil
}

// check refuses a misspelt key or a bad value, even one that is overridden.
func (f *configFile) check(command *kong.Node) error {
	flags, keys := map[string]*kong.Flag{}, []string{collectorKey}
	for _, flag := range command.Flags {
		if flag.Name != "config" {
			flags[flag.Name] = flag
			keys = append(keys, strings.ReplaceAll(flag.Name, "-", "_"))
		}
	}
	for _, s := range f.settings {
		if s.flag == collectorKey {
			continue
		}
		if flags[s.flag] == nil {
			return fmt.Errorf("line %d: %q is not a setting; there are %s", s.key.Line, s.key.Value, strings.Join(keys, ", "))
		}
		if s.isList && !flags[s.flag].IsSlice() {
			return s.notSingle()
		}
		if err := checkValue(flags[s.flag], s.text); err != nil {
			return fmt.Errorf("line %d: %s: %w", s.key.Line, s.key.Value, err)
		}
	}
	return nil
}

func checkValue(flag *kong.Flag, text string) error {
	switch {
	case text == "":
		return nil
	case flag.Enum != "" && !flag.EnumMap()[text]:
		return fmt.Errorf("%q is not one of %s", text, strings.Join(flag.EnumSlice(), ", "))
	}
	value := &kong.DecodeContext{Value: flag.Value, Scan: kong.Scan().PushTyped(text, kong.FlagValueToken)}
	return flag.Mapper.Decode(value, reflect.New(flag.Target.Type()).Elem())
}

// resolve is a kong.ResolverFunc. It yields to the environment, as kong would not.
func (f *configFile) resolve(_ *kong.Context, _ *kong.Path, flag *kong.Flag) (any, error) {
	s := f.find(flag.Name)
	if s == nil || s.text == "" || slices.ContainsFunc(flag.Envs, func(name string) bool { return os.Getenv(name) != "" }) {
		return nil, nil
	}
	return s.text, nil
}
