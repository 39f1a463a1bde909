package configfile

import (
	"go.yaml.in/yaml/v3"

	"gitlab.com/gaugehouse/gaugehouse/internal/routing"
	"gitlab.com/gaugehouse/gaugehouse/schema"
)

func (p *parser) readRoutes(section *yaml.Node) (routes []routing.Route) {
	const example = `routes such as "{metrics: [debug.*], drop: true}"`
	for _, node := range p.readList(section, example) {
		route, faults, given := routing.Route{Line: node.Line}, len(p.faults), map[string]int{}
		p.readFields(node, "a key of a route", example, append(p.selectionFields(&route.Selection), p.actionFields(&route)...), given)
		if len(p.faults) > faults {
			continue
		}
		// A list that came out empty must not be taken for everything.
		if given["metrics"] > 0 && len(route.Metrics) == 0 || given["match"] > 0 && len(route.Match) == 0 {
			p.fault(node, "metrics and match cannot be empty: leave one out to take every series")
		} else if err := route.Compile(); err != nil {
			p.fault(node, "%w", err)
		} else {
			routes = append(routes, route)
		}
	}
	return routes
}

func (p *parser) actionFields(route *routing.Route) []field {
	return []field{
		{"to", func(key, value *yaml.Node) {
			var text string
			var err error
			if value.Decode(&text) != nil || text == "" {
				p.fault(key, "to needs GROUP/PROJECT, or GROUP for that tenant's default project")
			} else if route.To, err = schema.ParseProject(text); err != nil {
				p.fault(key, "to: %w", err)
			}
		}},
		{"drop", func(key, value *yaml.Node) {
			if value.Decode(&route.Drop) != nil {
				p.fault(key, "drop needs true or false here: to drop attributes, write a rule under aggregations")
			}
		}},
		{"window", func(key, value *yaml.Node) {
			if value.Decode(&route.Window) != nil || route.Window != routing.Short && route.Window != routing.Long {
				p.fault(key, "window says how long points stay hot, and is one of short, long")
			}
		}},
	}
}
