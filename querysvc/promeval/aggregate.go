package promeval

import (
	"context"
	"math"
	"slices"
	"sync"

	"github.com/prometheus/common/model"
	"github.com/prometheus/prometheus/model/labels"
	"github.com/prometheus/prometheus/promql/parser"

	"gitlab.com/gaugehouse/gaugehouse/internal/eval"
	"gitlab.com/gaugehouse/gaugehouse/querysvc/execute"
	"gitlab.com/gaugehouse/gaugehouse/querysvc/promstore"
	"gitlab.com/gaugehouse/gaugehouse/schema"
)

var acrossSeries = map[parser.ItemType]eval.Function{
	parser.SUM: eval.Sum, parser.AVG: eval.Avg, parser.MIN: eval.Min, parser.MAX: eval.Max, parser.COUNT: eval.Count,
}

// aggregation is across(over(selector[interval] offset …)).
type aggregation struct {
	*parser.AggregateExpr
	across   eval.Function
	over     eval.RangeFunction
	selector *parser.VectorSelector
	interval int64
}

// recognise returns nil for any other expression.
func recognise(e parser.Expr) *aggregation {
	outer, is := e.(*parser.AggregateExpr)
	if !is || acrossSeries[outer.Op] == "" || slices.Contains(outer.Grouping, model.MetricNameLabel) {
		return nil
	}
	name, window := promstore.RangeCall(outer.Expr)
	over, known := eval.RangeFunctions[name]
	if !known {
		return nil
	}
	selector := window.VectorSelector.(*parser.VectorSelector)
	if selector.Timestamp != nil || selector.StartOrEnd != 0 || selector.OriginalOffsetExpr != nil {
		return nil
	}
	return &aggregation{outer, acrossSeries[outer.Op], over, selector, window.Range.Milliseconds()}
}

// group is one series of a result.
type group struct {
	labels  labels.Labels
	mutex   sync.Mutex
	windows []eval.Cell
}

// run reports false where the engine must do the work after all.
func (e *Evaluation) run(ctx context.Context, a *aggregation) (groups []*group, done bool, err error) {
	grid := e.steps
	grid.First, grid.Interval = grid.First-schema.UnixMilli(a.selector.OriginalOffset.Milliseconds()), a.interval
	read, err := e.store.Range(int64(grid.From())+1, int64(grid.To()))
	if err != nil {
		return nil, false, err
	}
	selected, err := read.Floats(ctx, a.selector.LabelMatchers)
	if selected == nil || err != nil {
		return nil, false, err
	}
	groups, groupOf := a.group(selected.Labels())
	if e.cells += len(groups) * grid.Windows; e.cells > execute.MaxCells {
		return nil, false, nil
	}
	for _, g := range groups {
		g.windows = make([]eval.Cell, grid.Windows)
	}
	err = selected.Each(ctx, func() func(int, eval.Samples) {
		windows := make([]eval.Cell, grid.Windows)
		return func(index int, samples eval.Samples) {
			a.over.Apply(windows, grid, samples)
			g := groupOf[index]
			g.mutex.Lock()
			defer g.mutex.Unlock()
			a.across.Fold().Merge(g.windows, windows)
		}
	})
	for _, g := range groups {
		for i, cell := range g.windows {
			if cell.Weight == 0 {
				continue
			}
			// The engine's means survive a sum that overflows, and ours do not.
			if g.windows[i].Value = a.across.Finish(cell); math.IsInf(g.windows[i].Value.Float, 0) {
				return nil, false, err
			}
		}
	}
	return groups, true, err
}

func (a *aggregation) group(series []labels.Labels) (groups, groupOf []*group) {
	names := slices.Sorted(slices.Values(a.Grouping))
	if a.Without {
		names = slices.Sorted(slices.Values(append(names, model.MetricNameLabel)))
	}
	byKey := map[string]*group{}
	var key []byte
	for _, set := range series {
		if a.Without {
			key = set.BytesWithoutLabels(key, names...)
		} else {
			key = set.BytesWithLabels(key, names...)
		}
		g := byKey[string(key)]
		if g == nil {
			g = &group{labels: set.MatchLabels(!a.Without, names...)}
			byKey[string(key)], groups = g, append(groups, g)
		}
		groupOf = append(groupOf, g)
	}
	return groups, groupOf
}
