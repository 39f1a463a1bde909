package promstore

import (
	"context"
	"slices"

	"github.com/prometheus/common/model"
	"github.com/prometheus/prometheus/model/labels"

	"gitlab.com/gaugehouse/gaugehouse/internal/aggregation"
	"gitlab.com/gaugehouse/gaugehouse/internal/index"
	"gitlab.com/gaugehouse/gaugehouse/schema"
)

// Parts returns the range, and those on other sides in which a look-up finds the rest of some selectors' series:
// raw series, or the aggregate's where those are not kept. A series may be in several.
func (r *Range) Parts(ctx context.Context, selectors [][]*labels.Matcher) ([]*Range, error) {
	all := []*Range{r}
	for _, member := range r.members() {
		own := selectors
		if r.store.IsAcross() {
			own = slices.DeleteFunc(slices.Clone(selectors), func(matchers []*labels.Matcher) bool { return rulesOut(matchers, member.Project) })
		}
		parts, err := member.otherSides(ctx, own)
		if err != nil {
			return nil, err
		}
		for _, part := range parts {
			all = append(all, r.showing(part))
		}
	}
	return all, nil
}

// members returns the range of each project.
func (r *Range) members() across {
	if all, is := r.tier.(across); is {
		return all
	}
	return across{r}
}

// showing gives a part of one of its members the project's label, if the range does that.
func (r *Range) showing(part *Range) *Range {
	if !r.store.IsAcross() {
		return part
	}
	return &Range{Scan: r.Scan, store: r.store, tier: across{part}}
}

// otherSides takes the range of one project. The raw part, if there is one, comes first.
func (r *Range) otherSides(ctx context.Context, selectors [][]*labels.Matcher) (parts []*Range, err error) {
	s := r.store
	if s.Aggregates.Book(s.Project) == nil || r.From > r.To {
		return nil, nil
	}
	add := func(side schema.Side, metrics []*aggregation.Metric, hasTargets bool, from, to schema.UnixMilli) {
		if err == nil && (len(metrics) > 0 || hasTargets) && from <= to {
			ids, part := aggregation.IDs(metrics), s.at(side).between(int64(from), int64(to), MetricNames(selectors)...)
			part.only = func(m *index.Metric) bool { return ids[m.ID] || hasTargets && m == index.TargetInfo }
			parts, err = append(parts, part), part.checkWhole()
		}
	}
	kept, rawFrom := r.aggregated(schema.Raw, selectors), s.Horizons(s.Project).Points
	hasTargets := r.hasRawPoints() && isNamed(index.TargetInfo, selectors)
	add(schema.Raw, kept, hasTargets, max(r.From, rawFrom), r.To)
	// Only the aggregate's rollups are left of the days whose raw points have expired.
	add(schema.Sums, kept, false, r.From, min(r.To, rawFrom.Hour().Day().FirstHour().Start()-1))
	if discarded := r.aggregated(schema.Discarded, selectors); err == nil && len(discarded) > 0 {
		to := aggregation.LastEnd(discarded, r.To)
		err = s.at(schema.Sums).SyncAggregates(ctx, discarded, -schema.QueryLimit, to)
		add(schema.Sums, discarded, false, r.From, to)
	}
	return parts, err
}

// aggregated returns the metrics of some selectors that may have points of the range on a staged side.
func (r *Range) aggregated(side schema.Side, selectors [][]*labels.Matcher) []*aggregation.Metric {
	return slices.DeleteFunc(r.store.Aggregates.Having(r.Project, MetricNames(selectors), side, r.From, r.To), func(m *aggregation.Metric) bool {
		return !isNamed(m.Metric, selectors)
	})
}

func (r *Range) hasRawPoints() bool {
	return len(r.store.Aggregates.Having(r.Project, nil, schema.Raw, r.From, r.To)) > 0
}

func isNamed(m *index.Metric, selectors [][]*labels.Matcher) bool {
	return slices.ContainsFunc(selectors, func(matchers []*labels.Matcher) bool {
		return len(newSelector(matchers).among([]*index.Metric{m}).metrics) > 0
	})
}

// disjointParts returns ranges that have each series once between them.
func (r *Range) disjointParts(ctx context.Context) (all []*Range, err error) {
	if !r.store.HasRules() {
		return []*Range{r}, nil
	}
	for _, member := range r.members() {
		parts, err := member.otherSides(ctx, [][]*labels.Matcher{nil})
		if err != nil {
			return nil, err
		}
		main := *member
		if len(parts) > 0 && parts[0].Project.Side() == schema.Raw {
			main.only = func(m *index.Metric) bool { return !parts[0].only(m) }
		}
		for _, part := range append(parts, &main) {
			all = append(all, r.showing(part))
		}
	}
	return all, nil
}

// metricsOf leaves out those that the range does not show.
func (r *Range) metricsOf(ctx context.Context, from tier, names []string) ([]*index.Metric, error) {
	all, err := from.Metrics(ctx, names)
	if r.only == nil {
		return all, err
	}
	return slices.DeleteFunc(slices.Clone(all), func(m *index.Metric) bool { return !r.only(m) }), err
}

// sideOf returns the side that a selector reads of some time. target_info shows the resources of raw points too.
func (s *Store) sideOf(matchers []*labels.Matcher, from, to int64) schema.Side {
	side := SideOf(matchers)
	if side != schema.Main || !slices.ContainsFunc(matchers, isTargetInfo) {
		return side
	}
	for _, project := range s.projects() {
		if len(s.Aggregates.Metrics(project.Owner(), []string{index.TargetInfo.Name})) > 0 {
			return schema.Main // It is a sender's own, and has its path like any other.
		}
		first, last := max(schema.UnixMilli(from), -schema.QueryLimit), min(schema.UnixMilli(to), schema.QueryLimit)
		if len(s.Aggregates.Having(project, nil, schema.Raw, first, last)) > 0 {
			side = schema.Raw
		}
	}
	return side
}

func isTargetInfo(m *labels.Matcher) bool {
	return m.Name == model.MetricNameLabel && m.Type == labels.MatchEqual && m.Value == index.TargetInfo.Name
}
