package rulefile

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/prometheus/common/model"
	"go.yaml.in/yaml/v3"

	"gitlab.com/gaugehouse/gaugehouse/internal/quantity"
	"gitlab.com/gaugehouse/gaugehouse/internal/yamlfile"
)

// maxFaults keeps the error of a file that is all wrong within bounds.
const maxFaults = 100

// ErrTooLarge marks text that is longer than MaxBytes.
var ErrTooLarge = fmt.Errorf("it is over the limit of %d bytes", MaxBytes)

// ParseFile reads the groups of every document in a rule file. Its error joins every fault.
func ParseFile(text io.Reader) (groups []*Group, err error) {
	roots, err := documents(text)
	if err != nil {
		return nil, err
	}
	lines := map[string]int{}
	var faults []error
	for _, root := range roots {
		var nodes []yaml.Node
		// mimirtool's files name their namespace, which means nothing here.
		faults = append(faults, decodeFields(root, "a rule file", fields{"groups": &nodes, "namespace": new(string)}))
		for i := range nodes {
			g, err := parseGroup(&nodes[i])
			if earlier, taken := lines[g.Name]; taken && g.Name != "" {
				faults = append(faults, atLine(g.line, "there is already a group %q on line %d", g.Name, earlier))
			}
			lines[g.Name], groups = g.line, append(groups, g)
			if faults = append(faults, yamlfile.Faults(err)...); len(faults) > len(roots)+maxFaults {
				return nil, errors.Join(append(faults, atLine(g.line, "the rest is not checked, after so many errors"))...)
			}
		}
	}
	if err := errors.Join(faults...); err != nil {
		return nil, err
	}
	return groups, nil
}

// ParseGroup reads one group by itself.
func ParseGroup(text io.Reader) (*Group, error) {
	roots, err := documents(text)
	if err != nil {
		return nil, err
	}
	if len(roots) != 1 {
		return nil, errors.New("expected one YAML document, with a group's name and rules")
	}
	g, err := parseGroup(roots[0])
	if err != nil {
		return nil, err
	}
	return g, nil
}

func documents(text io.Reader) ([]*yaml.Node, error) {
	content, err := io.ReadAll(io.LimitReader(text, MaxBytes+1))
	if err != nil {
		return nil, err
	} else if len(content) > MaxBytes {
		return nil, ErrTooLarge
	}
	roots, err := yamlfile.Documents(bytes.NewReader(content))
	if err != nil {
		return nil, err
	}
	if !yamlfile.Fits(roots, MaxBytes) {
		return nil, fmt.Errorf("with its aliases written out, %w", ErrTooLarge)
	}
	return roots, nil
}

// parseGroup also returns a group with faults, for its name and line.
func parseGroup(node *yaml.Node) (*Group, error) {
	g := &Group{line: node.Line}
	var rules []yaml.Node
	faults := yamlfile.Faults(decodeFields(node, "a group", fields{
		"name": &g.Name, "interval": &g.Interval, "query_offset": &g.QueryOffset, "limit": &g.Limit, "labels": &g.Labels, "rules": &rules,
	}))
	for i := 0; i < len(rules) && len(faults) < maxFaults; i++ {
		r := &Rule{line: rules[i].Line}
		if err := decodeFields(&rules[i], "a rule", fields{
			"record": &r.Record, "alert": &r.Alert, "expr": &r.Expr, "query": &r.Query, "above": &r.Above, "below": &r.Below,
			"for": &r.For, "keep_firing_for": &r.KeepFiringFor, "labels": &r.Labels, "annotations": &r.Annotations,
		}); err != nil {
			faults = append(faults, yamlfile.Faults(err)...)
		} else {
			g.Rules = append(g.Rules, r)
		}
	}
	if g.Name == "" && len(faults) > 0 {
		return g, errors.Join(faults...)
	}
	return g, errors.Join(append(faults, g.compile())...)
}

// fields says where the value of each key goes.
type fields map[string]any

// decodeFields differs from decoding a struct in that every error has its line and key.
func decodeFields(node *yaml.Node, what string, into fields) error {
	known := func() string { return strings.Join(slices.Sorted(maps.Keys(into)), ", ") }
	if tag := node.ShortTag(); tag != "!!map" && tag != "!!null" {
		return atLine(node.Line, "expected %s, with keys among %s", what, known())
	}
	var values map[string]yaml.Node
	if err := node.Decode(&values); err != nil {
		return plain(err)
	}
	var faults []error
	for _, key := range slices.Sorted(maps.Keys(values)) {
		if value := values[key]; len(faults) == maxFaults {
			break
		} else if into[key] == nil {
			faults = append(faults, atLine(keyLine(node, key), "%.100q is not a key of %s; there are %s", key, what, known()))
		} else if err := decodeValue(&value, into[key]); err != nil {
			faults = append(faults, atLine(keyLine(node, key), "%s needs %s: %w", key, describe(into[key]), plain(err)))
		}
	}
	return errors.Join(faults...)
}

// decodeValue reads numbers from their text, quoted or not: YAML would make 010 into 8, and a count of 1.000 into 1.
func decodeValue(value *yaml.Node, into any) error {
	switch target := into.(type) {
	case *int:
		if text := ""; value.Decode(&text) == nil && text != "" && text[0] != '-' {
			count, err := quantity.Count(text)
			*target = int(count)
			return err
		}
	case **float64:
		if number, err := strconv.ParseFloat(value.Value, 64); err == nil && value.Kind == yaml.ScalarNode {
			*target = &number
			return nil
		}
	}
	return value.Decode(into)
}

func keyLine(mapping *yaml.Node, key string) int {
	for pair := range slices.Chunk(mapping.Content, 2) {
		if pair[0].Value == key {
			return pair[0].Line
		}
	}
	return mapping.Line
}

func describe(target any) string {
	switch target.(type) {
	case *model.Duration:
		return "a duration such as 30s or 5m"
	case *int, **float64:
		return "a number"
	case *[]yaml.Node:
		return "a list"
	case *map[string]string:
		return "a map of names to text, with quotes around a template"
	case *QueryBody:
		return "the body of a JSON query"
	}
	return "text, in quotes if it begins with a brace"
}

// plain returns the first of a decoder's errors, on one line.
func plain(err error) error {
	if list, is := errors.AsType[*yaml.TypeError](err); is {
		return errors.New(list.Errors[0])
	}
	return err
}
