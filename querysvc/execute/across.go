package execute

import (
	"context"
	"slices"

	"gitlab.com/gaugehouse/gaugehouse/internal/gatekeeper"
	"gitlab.com/gaugehouse/gaugehouse/querysvc/search"
	"gitlab.com/gaugehouse/gaugehouse/schema"
)

// across joins what each of the request's projects has of a query.
func (r *Runner) across(ctx context.Context, q *search.Query, groupsIn func(schema.Project, *search.Query) ([]*group, error)) ([]Result, error) {
	all := joined{Query: q}
	for _, project := range r.Request.Projects {
		own, possible := q, true
		if r.Request.Across {
			own, possible = within(q, project)
		}
		horizons := r.Horizons(project)
		if earliest := horizons.Earliest(); possible && r.Request.Start-schema.UnixMilli(q.Shift) < earliest {
			r.Warn("the range begins before %s, where retention begins", earliest.Nano().RFC3339())
		}
		if !possible || q.Grid.To() < horizons.Earliest() {
			continue
		}
		groups, err := groupsIn(project, own)
		if err != nil {
			return nil, err
		}
		if r.Request.Across {
			all.add(project, groups)
		} else {
			all.groups = groups
		}
	}
	if r.IsCoarse() {
		r.Warn("%s", CoarseWarning)
	}
	return r.results(ctx, q, all.groups)
}

// within returns what a query across projects asks of one, which knows nothing of the project's label.
func within(q *search.Query, project schema.Project) (_ *search.Query, possible bool) {
	own := *q
	own.Filters, possible = q.Filters.Given(gatekeeper.ProjectLabel, project.String())
	if by := q.GroupBy; by != nil {
		keys := slices.DeleteFunc(slices.Clone(by.Keys), func(key string) bool { return key == gatekeeper.ProjectLabel })
		own.GroupBy = &search.GroupBy{Keys: keys, Function: by.Function}
	}
	return &own, possible
}

// joined gathers the groups of a query across projects.
type joined struct {
	*search.Query
	groups []*group
	byKey  map[string]*group
}

// add labels a project's groups with it or, if the grouping leaves that label out, merges them with those of the others.
func (j *joined) add(project schema.Project, groups []*group) {
	label, by := Attribute{gatekeeper.ProjectLabel, project.String()}, j.GroupBy
	for _, g := range groups {
		switch {
		case by == nil:
			g.attributes = sortedOnce(append([]Attribute{label}, g.attributes...))
		case slices.Contains(by.Keys, label.Key):
			g.attributes = append(g.attributes, label)
			slices.SortFunc(g.attributes, func(a, b Attribute) int { return slices.Index(by.Keys, a.Key) - slices.Index(by.Keys, b.Key) })
		case j.merge(g):
			continue
		}
		j.groups = append(j.groups, g)
	}
}

// merge reports false for the first group of its kind.
func (j *joined) merge(g *group) bool {
	key := g.key()
	if earlier := j.byKey[key]; earlier != nil {
		earlier.Merge(&g.Folded)
		earlier.traces.merge(g.traces, j.Exemplars)
		return true
	}
	if j.byKey == nil {
		j.byKey = map[string]*group{}
	}
	j.byKey[key] = g
	return false
}
