package promeval

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/prometheus/prometheus/model/labels"
	"github.com/prometheus/prometheus/promql"
	"github.com/prometheus/prometheus/util/annotations"

	"gitlab.com/gaugehouse/gaugehouse/internal/aggregation"
	"gitlab.com/gaugehouse/gaugehouse/internal/eval"
	"gitlab.com/gaugehouse/gaugehouse/querysvc/promstore"
	"gitlab.com/gaugehouse/gaugehouse/schema"
)

func (p *Prepared) steps() eval.Grid {
	start, step := p.statement.Start.UnixMilli(), max(p.statement.Interval.Milliseconds(), 1)
	return eval.Grid{First: schema.UnixMilli(start), Step: step, Windows: int((p.statement.End.UnixMilli()-start)/step) + 1}
}

// runByPaths has each selector of an aggregated metric read the aggregate or the raw points. Where that differs
// between steps, as around a rule's beginning, it runs the query on each stretch of them.
func (p *Prepared) runByPaths(ctx context.Context, store *promstore.Store) (Result, error) {
	finder := siteFinder{store: store, lookback: p.statement.LookbackDelta}
	finder.visit(&p.statement.Expr, nil, reach{})
	steps, cuts := p.steps(), []int{0}
	stretches := make([]aggregation.Stretch, len(finder.sites))
	for i, s := range finder.sites {
		all, err := p.stretchesOf(s, finder.anyPinned)
		if err != nil {
			return Result{}, err
		}
		for _, one := range all {
			stretches[i], cuts = one, append(cuts, one.Place)
		}
	}
	if slices.Sort(cuts); cuts[len(cuts)-1] > 0 {
		return p.runStretches(ctx, store, append(slices.Compact(cuts), steps.Windows))
	}
	var remarks annotations.Annotations
	readsLake := false
	for i, s := range finder.sites {
		if err := s.take(ctx, store, stretches[i]); err != nil {
			return Result{}, err
		}
		for _, warning := range store.WarningsOf(stretches[i], s.Metrics) {
			remarks.Add(errors.New(warning))
		}
		readsLake = readsLake || stretches[i].Path == aggregation.Raw
	}
	result, err := p.run(ctx, store)
	result.Annotations, result.ReadsLake = result.Annotations.Merge(remarks), readsLake
	return result, err
}

// stretchesOf returns only one if any part of the query is pinned, as start() and end() would differ between stretches.
func (p *Prepared) stretchesOf(s *site, anyPinned bool) ([]aggregation.Stretch, error) {
	grid := s.windows(p.steps())
	if s.isPinned {
		from, to := promql.FindMinMaxTime(p.statement)
		grid = eval.Grid{First: schema.UnixMilli(to), Step: 1, Interval: to - from + 1, Windows: 1}
	} else if !anyPinned && !p.isStretch {
		return s.Stretches(grid)
	}
	whole, err := s.Whole(grid)
	return []aggregation.Stretch{whole}, err
}

// runStretches takes the first step of each, and then the number of all.
func (p *Prepared) runStretches(ctx context.Context, store *promstore.Store, cuts []int) (Result, error) {
	var whole Result
	matrix, places := promql.Matrix{}, map[string]int{}
	for i, first := range cuts[:len(cuts)-1] {
		q := p.query
		q.Start, q.End = time.UnixMilli(int64(p.steps().Time(first))), time.UnixMilli(int64(p.steps().Time(cuts[i+1]-1)))
		part, err := p.engine.Prepare(ctx, q)
		if err != nil {
			return Result{}, err
		}
		part.isStretch = true
		result, err := part.runByPaths(ctx, store)
		if err != nil {
			return Result{}, err
		}
		whole.Annotations, whole.Share, whole.ReadsLake = whole.Annotations.Merge(result.Annotations), result.Share, whole.ReadsLake || result.ReadsLake
		for _, next := range result.Value.(promql.Matrix) {
			key := string(next.Metric.Bytes(nil))
			if at, found := places[key]; found {
				s := &matrix[at]
				s.Floats, s.Histograms = append(slices.Clip(s.Floats), next.Floats...), append(slices.Clip(s.Histograms), next.Histograms...)
			} else {
				places[key], matrix = len(matrix), append(matrix, next)
			}
		}
	}
	slices.SortFunc(matrix, func(a, b promql.Series) int { return labels.Compare(a.Metric, b.Metric) })
	whole.Value = matrix
	return whole, nil
}
