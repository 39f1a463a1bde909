package configfile

import (
	"strings"

	"github.com/prometheus/common/model"
	"go.yaml.in/yaml/v3"

	"gitlab.com/gaugehouse/gaugehouse/internal/aggregation"
	"gitlab.com/gaugehouse/gaugehouse/internal/gatekeeper"
	"gitlab.com/gaugehouse/gaugehouse/internal/gatekeeper/limits"
	"gitlab.com/gaugehouse/gaugehouse/internal/retention"
	"gitlab.com/gaugehouse/gaugehouse/internal/routing"
	"gitlab.com/gaugehouse/gaugehouse/schema"
)

// entry is what is set for one tenant or one project.
type entry struct {
	limits    limits.Values
	retention retention.Policy
	routes    []routing.Route
	// These are only for a project.
	aggregation aggregation.Settings
}

// tenancyFields are the sections that are reloaded.
func (p *parser) tenancyFields() []field {
	return []field{
		{"limits", func(_, value *yaml.Node) { p.Limits.Defaults = p.readLimits(value) }},
		{"routes", func(_, value *yaml.Node) { p.Routes.Shared = p.readRoutes(value) }},
		{"tenants", p.readTenants},
		{"projects", p.readProjects},
		{"sql_rules", p.readSQLRules},
	}
}

func (p *parser) readTenants(_, section *yaml.Node) {
	p.Limits.Tenants, p.Routes.Tenants = map[schema.Tenant]limits.Values{}, map[schema.Tenant][]routing.Route{}
	p.readEntries(section, "tenants such as \"shop: {limits: {…}}\"", nil, func(key *yaml.Node, e entry) {
		if project, err := schema.ParseProject(key.Value); strings.Contains(key.Value, "/") {
			p.fault(key, "%.200q is not a tenant, which is a top-level group: a project belongs under projects", key.Value)
		} else if err != nil {
			p.fault(key, "%w", err)
		} else {
			p.Limits.Tenants[project.Tenant], p.Routes.Tenants[project.Tenant] = e.limits, e.routes
			p.setRetention(gatekeeper.Scope{Group: string(project.Tenant), Project: gatekeeper.All}, e.retention)
		}
	})
}

func (p *parser) readProjects(_, section *yaml.Node) {
	p.Limits.Projects, p.Aggregations = map[schema.Project]limits.Values{}, map[schema.Project]aggregation.Settings{}
	p.Routes.Projects = map[schema.Project][]routing.Route{}
	p.readEntries(section, "projects such as \"shop/web: {limits: {…}}\"", p.projectFields, func(key *yaml.Node, e entry) {
		if project, err := schema.ParseProject(key.Value); err != nil {
			p.fault(key, "%w", err)
		} else if !strings.Contains(key.Value, "/") {
			p.fault(key, "%q is not a project: write GROUP/PROJECT, or put a whole group under tenants", key.Value)
		} else {
			p.Limits.Projects[project], p.Aggregations[project] = e.limits, e.aggregation
			p.Routes.Projects[project] = e.routes
			p.setRetention(gatekeeper.ScopeOf(project), e.retention)
		}
	})
}

// projectFields are those that a tenant lacks.
func (p *parser) projectFields(e *entry) []field {
	return []field{
		{"aggregations", func(_, value *yaml.Node) { e.aggregation.Rules = p.readAggregations(value) }},
		{"lake", func(key, value *yaml.Node) { e.aggregation.CopyAll = p.readLake(key, value) }},
	}
}

func (p *parser) readEntries(section *yaml.Node, expected string, more func(*entry) []field, add func(key *yaml.Node, e entry)) {
	lines := map[string]int{}
	for key, value := range p.pairs(section, expected) {
		if earlier := lines[key.Value]; earlier > 0 {
			p.fault(key, "%.200q is already set on line %d", key.Value, earlier)
			continue
		}
		lines[key.Value] = key.Line
		var e entry
		known := []field{
			{"limits", func(_, value *yaml.Node) { e.limits = p.readLimits(value) }},
			{"retention", func(key, value *yaml.Node) { e.retention.Points = p.readRetention(key, value) }},
			{"rollup_retention", func(key, value *yaml.Node) { e.retention.Rollups = p.readRetention(key, value) }},
			{"routes", func(_, value *yaml.Node) { e.routes = p.readRoutes(value) }},
		}
		if more != nil {
			known = append(known, more(&e)...)
		}
		p.readFields(value, "a key of a tenant or a project", `a map such as "limits: {…}"`, known, map[string]int{})
		if err := e.retention.CheckOrder(); err != nil {
			p.fault(key, "%w", err)
		}
		add(key, e)
	}
}

func (p *parser) readRetention(key, value *yaml.Node) model.Duration {
	var text string
	if value.Decode(&text) != nil || text == "" {
		p.fault(key, "%s needs a single value, such as 90d", key.Value)
	} else if length, err := model.ParseDuration(text); err != nil {
		p.fault(key, "%s: %w", key.Value, err)
	} else if err := retention.CheckLength(length); err != nil {
		p.fault(key, "%s %w", key.Value, err)
	} else {
		return length
	}
	return 0
}

func (p *parser) setRetention(scope gatekeeper.Scope, policy retention.Policy) {
	if policy == (retention.Policy{}) {
		return
	}
	if p.Retentions == nil {
		p.Retentions = retention.Settings{}
	}
	p.Retentions[scope] = policy
}

func (p *parser) readLimits(section *yaml.Node) limits.Values {
	values := limits.Values{}
	var known []field
	for _, name := range limits.Names() {
		known = append(known, field{string(name), func(key, value *yaml.Node) {
			if value.Kind != yaml.ScalarNode || value.ShortTag() == "!!null" {
				p.fault(key, "%s needs a single value; 0 is no limit", key.Value)
			} else if number, err := name.Parse(value.Value); err != nil {
				p.fault(key, "%s: %w; 0 is no limit", key.Value, err)
			} else {
				values[name] = number
			}
		}})
	}
	p.readFields(section, "a limit", `limits such as "active_series: 1e6"`, known, map[string]int{})
	return values
}
