package configfile

import (
	"bytes"
	"errors"
	"fmt"

	"go.yaml.in/yaml/v3"

	"gitlab.com/gaugehouse/gaugehouse/internal/aggregation"
	"gitlab.com/gaugehouse/gaugehouse/internal/yamlfile"
	"gitlab.com/gaugehouse/gaugehouse/schema"
)

// maxLooseBytes bounds rules that come from a caller, once their aliases are written out.
const maxLooseBytes = 256 << 10

// ParseAggregations reads one or more aggregation rules that stand outside a file, in YAML or JSON:
// a rule, a list of them, or the section "aggregations" or "projects" with a project's.
func ParseAggregations(content []byte, project schema.Project) (rules []aggregation.Rule, err error) {
	roots, err := yamlfile.Documents(bytes.NewReader(content))
	if err != nil {
		return nil, err
	}
	if !yamlfile.Fits(roots, maxLooseBytes) {
		return nil, fmt.Errorf("with its aliases written out, it is over the limit of %d KiB", maxLooseBytes>>10)
	}
	p := &parser{File: new(File)}
	for _, root := range roots {
		rules = append(rules, p.readLoose(root, project)...)
	}
	if len(rules)+len(p.faults) == 0 {
		return nil, fmt.Errorf(`it has no rule for %s, such as "{metrics: [http.requests], drop: [k8s.pod.name]}"`, project)
	}
	return rules, errors.Join(p.faults...)
}

func (p *parser) readLoose(root *yaml.Node, project schema.Project) []aggregation.Rule {
	if root.Kind != yaml.MappingNode {
		return p.readAggregations(root)
	}
	for key, value := range p.pairs(root, "a rule") {
		switch key.Value {
		case "aggregations":
			return p.readAggregations(value)
		case "projects":
			p.readProjects(key, value)
			return p.Aggregations[project].Rules
		}
	}
	return p.readAggregations(&yaml.Node{Kind: yaml.SequenceNode, Content: []*yaml.Node{root}})
}
