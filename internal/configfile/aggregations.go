package configfile

import (
	"github.com/prometheus/common/model"
	"go.yaml.in/yaml/v3"

	"gitlab.com/gaugehouse/gaugehouse/internal/aggregation"
	"gitlab.com/gaugehouse/gaugehouse/internal/selection"
)

// readList returns the elements of a sequence, and none for an empty value.
func (p *parser) readList(node *yaml.Node, expected string) []*yaml.Node {
	var elements []yaml.Node
	if node.Decode(&elements) != nil {
		p.fault(node, "expected a list of %s", expected)
	}
	all := make([]*yaml.Node, len(elements))
	for i := range elements {
		all[i] = &elements[i]
	}
	return all
}

// textsField reads a list of texts, or one alone.
func (p *parser) textsField(name string, into *[]string) field {
	return field{name, func(key, value *yaml.Node) {
		if one := ""; value.Decode(&one) == nil && one != "" {
			*into = []string{one}
		} else if value.Decode(into) != nil {
			p.fault(key, "%s needs a list of texts, such as [a, b]", key.Value)
		}
	}}
}

func (p *parser) selectionFields(s *selection.Selection) []field {
	return []field{p.textsField("metrics", &s.Metrics), p.textsField("match", &s.Match)}
}

func (p *parser) readAggregations(section *yaml.Node) (rules []aggregation.Rule) {
	const example = `rules such as "{metrics: [http.requests], drop: [k8s.pod.name], interval: 1m}"`
	for _, node := range p.readList(section, example) {
		var rule aggregation.Rule
		faults := len(p.faults)
		p.readFields(node, "a key of an aggregation rule", example, append(p.selectionFields(&rule.Selection),
			p.textsField("drop", &rule.Drop), p.textsField("keep", &rule.Keep),
			field{"interval", func(key, value *yaml.Node) {
				var text string
				_ = value.Decode(&text) // A list or a map is then as bad as nothing.
				var err error
				if rule.Interval, err = model.ParseDuration(text); err != nil || rule.Interval == 0 {
					p.fault(key, "interval needs a length of time, such as 1m")
				}
			}},
			field{"discard_raw", func(key, value *yaml.Node) {
				if value.Decode(&rule.Discard) != nil {
					p.fault(key, "%s needs true or false", key.Value)
				}
			}},
		), map[string]int{})
		if len(p.faults) > faults {
			continue
		}
		if err := rule.Compile(); err != nil {
			p.fault(node, "%w", err)
		} else {
			rules = append(rules, rule)
		}
	}
	return rules
}

func (p *parser) readLake(key, value *yaml.Node) (copyAll bool) {
	var text string
	if value.Decode(&text) != nil || text != "all" && text != "aggregated" {
		p.fault(key, "lake says which points go there, and is one of aggregated, all")
	}
	return text == "all"
}
