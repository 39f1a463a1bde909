package execute

import (
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"slices"

	"gitlab.com/gaugehouse/gaugehouse/internal/aggregation"
	"gitlab.com/gaugehouse/gaugehouse/internal/eval"
	"gitlab.com/gaugehouse/gaugehouse/querysvc/search"
	"gitlab.com/gaugehouse/gaugehouse/schema"
)

// runAggregated computes each stretch of windows by its own path.
func (r *Runner) runAggregated(ctx context.Context, q *search.Query, a *asking) ([]Result, error) {
	stretches, err := a.Stretches(q.Grid)
	if err == nil && len(stretches) > 1 && q.Function == eval.Heatmap {
		stretches = stretches[:1] // Its bins are chosen for all windows together.
		stretches[0], err = a.Whole(q.Grid)
	}
	if err != nil {
		return nil, err
	}
	whole := stitched{windows: q.Grid.Windows, places: map[string]int{}}
	for _, s := range stretches {
		if s.Path == aggregation.Aggregate || s.Path == aggregation.AsSeries {
			if err := r.SyncAggregates(ctx, a.Metrics, s.From(), s.To()); err != nil {
				return nil, err
			}
		}
		for _, warning := range r.WarningsOf(s, a.Metrics) {
			r.Warn("%s", warning)
		}
		part := *q
		part.Grid = s.Grid
		results, err := r.across(ctx, &part, func(project schema.Project, own *search.Query) ([]*group, error) {
			return r.groupsBy(ctx, project, own, a, s)
		})
		if err != nil || len(stretches) == 1 {
			return results, err
		}
		if err := r.Turn.Memory(int64(len(results)*q.Grid.Windows) * eval.CellBytes); err != nil {
			return nil, err
		}
		whole.add(results, s.Place, q.GroupBy == nil)
	}
	slices.SortFunc(whole.results, func(a, b Result) int { return a.of.compare(b.of) })
	return whole.results, nil
}

func (r *Runner) groupsBy(ctx context.Context, project schema.Project, q *search.Query, a *asking, s aggregation.Stretch) ([]*group, error) {
	if !slices.ContainsFunc(a.Metrics, func(m *aggregation.Metric) bool { return m.Project == project }) {
		return r.groupsIn(ctx, project, q, false)
	}
	fromRaw := func() ([]*group, error) {
		r.Stats.Lake = true
		return r.groupsIn(ctx, project.At(schema.Raw), q, false)
	}
	if s.Path == aggregation.Raw {
		return fromRaw()
	}
	mark := r.Turn.Mark()
	groups, err := r.groupsIn(ctx, project, q, s.HasRaw)
	if errors.Is(err, errResumed) {
		r.Turn.Rewind(mark)
		return fromRaw()
	} else if err != nil || s.Path == aggregation.Plain {
		return groups, err
	}
	how := a.recipe
	if how.side == schema.Main {
		how = recipe{side: schema.Sums}
	}
	more, err := r.groupsOfAggregates(ctx, project, q, how)
	if err != nil || q.GroupBy == nil {
		return append(groups, more...), err
	}
	plain := byKey(groups)
	for _, g := range more {
		if earlier := plain[g.key()]; earlier == nil {
			groups = append(groups, g)
		} else if s.Overlaps {
			earlier.FillFrom(&g.Folded)
		} else {
			earlier.Merge(&g.Folded)
		}
	}
	return groups, nil
}

func byKey(groups []*group) map[string]*group {
	all := make(map[string]*group, len(groups))
	for _, g := range groups {
		all[g.key()] = g
	}
	return all
}

func (r *Runner) groupsOfAggregates(ctx context.Context, project schema.Project, q *search.Query, how recipe) ([]*group, error) {
	if !how.weighs {
		return r.groupsIn(ctx, project.At(how.side), q, false)
	}
	summed := *q
	if summed.GroupBy = (&search.GroupBy{Keys: q.GroupBy.Keys, Function: eval.Sum}); how.side == schema.Counts {
		summed.Function = eval.Max
	}
	counts, err := r.groupsIn(ctx, project.At(schema.Counts), &summed, false)
	groups := counts
	if err == nil && how.side != schema.Counts {
		groups, err = r.groupsIn(ctx, project.At(how.side), &summed, false)
	}
	countOf := byKey(counts)
	for _, g := range groups {
		g.WeighBy(&cmp.Or(countOf[g.key()], new(group)).Folded, q.Across())
	}
	return groups, err
}

// stitched joins the results of a query's stretches.
type stitched struct {
	windows int
	results []Result
	places  map[string]int
}

// add takes those whose first window has some place. With areSeries, two may look the same and still be apart.
func (s *stitched) add(results []Result, place int, areSeries bool) {
	for _, next := range results {
		key := next.of.key()
		if first := next.of.first; areSeries {
			key = string(binary.LittleEndian.AppendUint64(binary.LittleEndian.AppendUint64([]byte(key), first.Resource.Low), first.Attributes.Low))
		}
		at, found := s.places[key]
		if !found {
			whole := next
			whole.Windows, whole.Traces = make([]eval.Cell, s.windows), nil
			at, s.places[key], s.results = len(s.results), len(s.results), append(s.results, whole)
		}
		whole := &s.results[at]
		if next.Traces != nil {
			whole.Traces = slices.Grow(whole.Traces, s.windows)[:s.windows]
			copy(whole.Traces[place:], next.Traces)
		}
		whole.Exact = whole.Exact && next.Exact
		copy(whole.Windows[place:], next.Windows)
	}
}
