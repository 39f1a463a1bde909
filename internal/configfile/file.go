// Package configfile reads the server's YAML file: the settings that are also
// flags, the Collector's section, and those of tenants and projects.
package configfile

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"reflect"
	"slices"
	"strings"

	"github.com/alecthomas/kong"
	"go.yaml.in/yaml/v3"

	"gitlab.com/gaugehouse/gaugehouse/internal/aggregation"
	"gitlab.com/gaugehouse/gaugehouse/internal/gatekeeper/limits"
	"gitlab.com/gaugehouse/gaugehouse/internal/retention"
	"gitlab.com/gaugehouse/gaugehouse/internal/routing"
	"gitlab.com/gaugehouse/gaugehouse/internal/sqltext"
	"gitlab.com/gaugehouse/gaugehouse/internal/yamlfile"
	"gitlab.com/gaugehouse/gaugehouse/schema"
)

// CollectorKey names the Collector's section.
const CollectorKey = "collector"

// maxBytes has room for the limits of 100,000 projects.
const maxBytes = 16 << 20

// File is what a configuration file says. Its keys are the flags' names, with
// "_" or "-" between words, and the names of the sections.
type File struct {
	Collector map[string]any
	Limits    limits.Settings
	// Retentions is nil if no tenant or project has its own.
	Retentions   retention.Settings
	Aggregations map[schema.Project]aggregation.Settings
	Routes       routing.Settings
	SQLRules     []sqltext.Rule

	content []byte
	// lines has the line of each key, and values the text of each flag that is given one.
	lines  map[string]int
	values map[string]string
	// last is the file's final node.
	last *yaml.Node
}

// Read returns every fault of a file, each with the path and its line. Unless
// the file is not YAML at all, it also returns the parts that are good.
func Read(path string, flags []*kong.Flag) (*File, error) {
	content, err := load(path)
	if err != nil {
		return nil, yamlfile.InFile(path, err)
	}
	f, err := parse(content, flags)
	return f, yamlfile.InFile(path, err)
}

func load(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, errors.Unwrap(err)
	}
	defer func() { _ = file.Close() }()
	content, err := io.ReadAll(io.LimitReader(file, maxBytes+1))
	if len(content) > maxBytes {
		return nil, fmt.Errorf("it is over the limit of %d MiB", maxBytes>>20)
	}
	return content, err
}

// parser collects the faults of a file as it fills it in.
type parser struct {
	*File
	faults []error
}

func (p *parser) fault(at *yaml.Node, format string, arguments ...any) {
	p.faults = append(p.faults, fmt.Errorf("line %d: %w", at.Line, fmt.Errorf(format, arguments...)))
}

func parse(content []byte, flags []*kong.Flag) (*File, error) {
	roots, err := yamlfile.Documents(bytes.NewReader(content))
	if err != nil {
		return nil, err
	}
	if !yamlfile.Fits(roots, maxBytes) {
		return nil, fmt.Errorf("with its aliases written out, it is over the limit of %d MiB", maxBytes>>20)
	}
	p := &parser{File: &File{content: content, lines: map[string]int{}, values: map[string]string{}}}
	known := append(p.tenancyFields(), field{CollectorKey, p.readCollector})
	for _, flag := range flags {
		known = append(known, field{flag.Name, func(key, value *yaml.Node) { p.readFlag(flag, key, value) }})
	}
	for _, root := range roots {
		p.readFields(root, "a setting", `settings such as "retention: 30d"`, known, p.lines)
		if len(root.Content) > 0 {
			for p.last = root; len(p.last.Content) > 0; {
				p.last = p.last.Content[len(p.last.Content)-1]
			}
		}
	}
	return p.File, errors.Join(p.faults...)
}

// field reads the value of one key.
type field struct {
	name string
	read func(key, value *yaml.Node)
}

func underscored(name string) string { return strings.ReplaceAll(name, "-", "_") }

// readFields reads a map whose keys must be known, and notes their lines.
func (p *parser) readFields(node *yaml.Node, what, expected string, known []field, lines map[string]int) {
	for key, value := range p.pairs(node, expected) {
		name := underscored(key.Value)
		at := slices.IndexFunc(known, func(f field) bool { return underscored(f.name) == name })
		switch {
		case at < 0:
			var names []string
			for _, f := range known {
				names = append(names, underscored(f.name))
			}
			p.fault(key, "%.100q is not %s; there are %s", key.Value, what, strings.Join(names, ", "))
		case lines[name] > 0:
			p.fault(key, "%s is already set on line %d", key.Value, lines[name])
		default:
			lines[name] = key.Line
			known[at].read(key, value)
		}
	}
}

func (p *parser) pairs(node *yaml.Node, expected string) yamlfile.Pairs {
	pairs, isMap := yamlfile.PairsOf(node)
	if !isMap {
		p.fault(node, "expected %s", expected)
	}
	return pairs
}

func (p *parser) readCollector(key, value *yaml.Node) {
	if err := value.Decode(&p.Collector); err != nil {
		p.Collector = nil
		p.fault(key, "%s needs a map of processors and pipelines: %w", CollectorKey, err)
	}
}

// readFlag refuses a bad value, even one that is overridden. An empty one leaves the flag alone.
func (p *parser) readFlag(flag *kong.Flag, key, value *yaml.Node) {
	var text string
	if list := []string(nil); flag.IsSlice() && value.Kind == yaml.SequenceNode && value.Decode(&list) == nil {
		text = kong.JoinEscaped(list, ',')
	} else if value.Decode(&text) != nil {
		p.fault(key, "%s needs a single value", key.Value)
	}
	if text == "" {
		return
	}
	if err := checkValue(flag, text); err != nil {
		p.fault(key, "%s: %w", key.Value, err)
		return
	}
	p.values[flag.Name] = text
}

func checkValue(flag *kong.Flag, text string) error {
	if flag.Enum != "" && !flag.EnumMap()[text] {
		return fmt.Errorf("%q is not one of %s", text, strings.Join(flag.EnumSlice(), ", "))
	}
	value := &kong.DecodeContext{Value: flag.Value, Scan: kong.Scan().PushTyped(text, kong.FlagValueToken)}
	return flag.Mapper.Decode(value, reflect.New(flag.Target.Type()).Elem())
}

// Value returns the text that the file gives a flag, if any.
func (f *File) Value(flag string) string { return f.values[flag] }

// Line returns that of a flag or a section, or 0.
func (f *File) Line(name string) int { return f.lines[underscored(name)] }
