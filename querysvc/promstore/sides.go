package promstore

import (
	"context"
	"slices"

	"github.com/prometheus/prometheus/model/labels"

	"gitlab.com/gaugehouse/gaugehouse/internal/aggregation"
	"gitlab.com/gaugehouse/gaugehouse/internal/index"
	"gitlab.com/gaugehouse/gaugehouse/schema"
)

// sideLabel, in a selector, names the side of the project that it reads.
const sideLabel = "__gaugehouse_side__"

// OnSide returns a selector's matchers for a read of a side. The matcher is no equality, which absent would show.
func OnSide(matchers []*labels.Matcher, side schema.Side) []*labels.Matcher {
	if side == schema.Main {
		return matchers
	}
	return append(slices.Clip(matchers), labels.MustNewMatcher(labels.MatchRegexp, sideLabel, string(side)))
}

// SideOf returns the one that a selector reads.
func SideOf(matchers []*labels.Matcher) schema.Side {
	for _, m := range matchers {
		if side := schema.Side(m.Value); m.Name == sideLabel && (side == schema.Raw || side.IsAggregate()) {
			return side
		}
	}
	return schema.Main
}

// at returns the store of one of the project's sides.
func (s *Store) at(side schema.Side) *Store {
	if side == s.Project.Side() {
		return s
	}
	other := s.sides[side]
	if other == nil {
		other = &Store{Source: s.Source, Project: s.Project.At(side), Sets: s.Sets}
		if s.members != nil {
			projects := s.projects()
			for i := range projects {
				projects[i] = projects[i].At(side)
			}
			other.Across(projects)
		}
		if s.sides == nil {
			s.sides = map[schema.Side]*Store{}
		}
		s.sides[side] = other
	}
	other.Hot, other.Usage = s.Hot, s.Usage
	return other
}

func (s *Store) projects() (all []schema.Project) {
	if s.members == nil {
		return []schema.Project{s.Project}
	}
	for i := range s.members {
		all = append(all, s.members[i].Project)
	}
	return all
}

// sideFor returns the same time on the side that a selector reads.
func (r *Range) sideFor(matchers []*labels.Matcher) (*Range, error) {
	if r.store.sideOf(matchers, int64(r.From), int64(r.To)) == r.Project.Side() {
		return r, nil
	}
	return r.store.Range(int64(r.From), int64(r.To), matchers)
}

// Named is the metrics of a selector that have had raw points.
type Named struct {
	Metrics []*aggregation.Metric
	// HasQuantiles says that it takes those of a summary, which no aggregate has.
	HasQuantiles bool
	// RawFrom is where the retention of points begins.
	RawFrom schema.UnixMilli
}

// HasRules reports whether any selector may name an aggregated metric.
func (s *Store) HasRules() bool {
	if s.members == nil {
		return s.Aggregates.Book(s.Project) != nil
	}
	return slices.ContainsFunc(s.projects(), func(p schema.Project) bool { return s.Aggregates.Book(p) != nil })
}

// Aggregated does no I/O.
func (s *Store) Aggregated(matchers []*labels.Matcher) (n Named) {
	sel := newSelector(matchers)
	for _, project := range s.projects() {
		if s.members != nil && rulesOut(matchers, project) {
			continue
		}
		for _, m := range s.Aggregates.Metrics(project, sel.metricNames()) {
			if families := sel.among([]*index.Metric{m.Metric}).families[m.ID]; families != nil {
				n.Metrics, n.RawFrom = append(n.Metrics, m), max(n.RawFrom, s.Horizons(project).Points)
				n.HasQuantiles = n.HasQuantiles || slices.ContainsFunc(families, func(f family) bool { return f.part == quantilePart })
			}
		}
	}
	return n
}

// Names reports whether a selector names any metric that may have points in the range.
func (r *Range) Names(ctx context.Context, matchers []*labels.Matcher) (bool, error) {
	of, err := r.named(ctx, newSelector(matchers))
	return len(of.metrics) > 0, err
}
