package execute

import (
	"context"
	"slices"

	"gitlab.com/gaugehouse/gaugehouse/internal/eval"
	"gitlab.com/gaugehouse/gaugehouse/querysvc/plan"
	"gitlab.com/gaugehouse/gaugehouse/querysvc/search"
	"gitlab.com/gaugehouse/gaugehouse/schema"
)

// Attribute is one of a result's keys, with its value.
type Attribute struct{ Key, Value string }

// Result is one line of a chart, or a heatmap.
type Result struct {
	Name, Unit string
	// Type is its metric's, and 0 for a formula.
	Type schema.MetricType
	// Attributes are in the order of the groupBy, or else of their keys.
	Attributes []Attribute
	// Windows has a cell for each window of the query's grid, empty where there is no data.
	Windows []eval.Cell
	// Exact says that the values are integers to their last digit.
	Exact bool
	// Counts says that the values count events, so that no data means none.
	Counts bool
	// Bins is nil unless it is a heatmap, whose values are the totals.
	Bins *eval.Bins
	// Traces is nil, or has those of each window, the greatest exemplar's first.
	Traces [][]TraceID

	of *group
}

// Get returns the value of an attribute, or the name.
func (r *Result) Get(key string) string {
	if key == search.NameKey {
		return r.Name
	}
	for _, a := range r.Attributes {
		if a.Key == key {
			return a.Value
		}
	}
	return ""
}

// IsEmpty reports whether it has no point.
func (r *Result) IsEmpty() bool {
	return !slices.ContainsFunc(r.Windows, func(c eval.Cell) bool { return c.Weight != 0 })
}

// CountsEvents reports whether having no point is as good as 0, for a function over time and one across series, if any.
func CountsEvents(function, across eval.Function) bool {
	return across == eval.Count || (across == "" || across == eval.Sum) && (function == eval.Rate || function == eval.Increase || function == eval.Count)
}

func (r *Runner) results(ctx context.Context, q *search.Query, groups []*group) ([]Result, error) {
	slices.SortFunc(groups, (*group).compare)
	// Finishing plain cells is too quick to share out.
	part := 4096
	if slices.ContainsFunc(groups, func(g *group) bool { return g.Pooled || g.Across.IsTally() }) {
		part = len(groups)/(8*eval.Workers) + 1
	}
	results := make([]Result, len(groups))
	err := eval.ParallelParts(ctx, len(groups), part, eval.Workers, func(ctx context.Context, _, first, end int) (err error) {
		for i := first; i < end && err == nil; i++ {
			results[i], err = r.finish(ctx, q, groups[i])
		}
		return err
	})
	for _, g := range groups {
		if r.Stats.Points += g.Points; g.Unresolved {
			r.Warn("some points of %.100q are NaN or left out: its histograms have no bound in common there", g.metric.Name)
		}
	}
	return slices.DeleteFunc(results, func(r Result) bool { return r.IsEmpty() }), err
}

func (r *Runner) finish(ctx context.Context, q *search.Query, g *group) (Result, error) {
	cells, bins, err := g.Finish(ctx, q.Grid, r.Turn.Memory)
	function, across := g.Function, g.Across
	per, interval := q.Per.Seconds(), float64(q.Grid.Interval)/1000
	isScaled := function == eval.Rate && across != eval.Count && across != eval.CountDistinct && per != interval
	for i := 0; isScaled && i < len(cells); i++ {
		cells[i].Value = eval.Number{Float: cells[i].Value.Float * per / interval}
	}
	return Result{
		Name: g.metric.Name, Unit: plan.Unit(q, g.metric), Type: g.metric.Type, Attributes: g.attributes, Windows: cells, Bins: bins,
		Exact:  g.isIntegers() && !isScaled && function != eval.Avg && across != eval.Avg && !across.IsTally(),
		Counts: CountsEvents(function, across),
		Traces: g.traces.ofPoints(cells, q), of: g,
	}, err
}
