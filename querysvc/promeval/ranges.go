package promeval

import (
	"cmp"
	"context"
	"slices"

	"github.com/prometheus/common/model"
	"github.com/prometheus/prometheus/promql/parser"
	"github.com/prometheus/prometheus/util/annotations"

	"gitlab.com/gaugehouse/gaugehouse/internal/eval"
	"gitlab.com/gaugehouse/gaugehouse/querysvc/promstore"
	"gitlab.com/gaugehouse/gaugehouse/schema"
)

// maxSubquerySteps bounds the arrays that each worker holds.
const maxSubquerySteps = 1 << 20

// over is a range function as a query calls it.
type over struct {
	eval.RangeFunction
	parameter  float64
	isSelector bool
	call       *parser.Call
}

// rangeCall computes a function of a range selector or a subquery.
func (e *evaluation) rangeCall(call *parser.Call, function eval.RangeFunction, steps eval.Grid) step {
	f, argument := over{RangeFunction: function, call: call}, call.Args[0]
	if f.Parameter >= 0 {
		var isConstant bool
		f.parameter, isConstant = constant(call.Args[f.Parameter])
		if argument = call.Args[1-f.Parameter]; !isConstant || f.Parameter == 0 && !isLevel(f.parameter) {
			return nil
		}
	}
	var compute step
	switch argument := argument.(type) {
	case *parser.MatrixSelector:
		compute = e.selector(argument.VectorSelector.(*parser.VectorSelector), argument.Range.Milliseconds(), f, steps)
	case *parser.SubqueryExpr:
		compute = e.subquery(argument, f, steps)
	}
	if f.KeepsName {
		return compute
	}
	return compute.then(func(ctx context.Context, v vector) (vector, error) { return e.dropName(ctx, v, steps) })
}

// windows returns those that end some milliseconds before each step.
func windows(steps eval.Grid, offset, interval int64) eval.Grid {
	steps.First, steps.Interval = steps.First-schema.UnixMilli(offset), interval
	return steps
}

func isOurs(node *parser.VectorSelector) bool {
	return node.Timestamp == nil && node.StartOrEnd == 0 && !node.Anchored && !node.Smoothed
}

func (e *evaluation) selector(node *parser.VectorSelector, interval int64, f over, steps eval.Grid) step {
	if !isOurs(node) {
		return nil
	}
	offset := node.OriginalOffset.Milliseconds()
	grid := windows(steps, offset, interval)
	return func(ctx context.Context) (vector, error) {
		read, err := e.store.Range(int64(grid.From())+1, int64(grid.To()), node.LabelMatchers)
		if err != nil {
			return vector{}, err
		}
		selected, err := read.Floats(ctx, node.LabelMatchers)
		if err != nil || selected == nil {
			return vector{}, cmp.Or(err, errDeclined)
		}
		if inSQL, err := e.pushDown(ctx, node, selected, f, grid); err != nil {
			return vector{}, err
		} else if inSQL != nil {
			return *inSQL, nil
		}
		return vector{selected, func(ctx context.Context, visit visitor) error {
			type worker struct {
				cumulative, deltas *eval.Applier
				values, sums       []float64
				rated              rated
			}
			workers := eval.NewPerWorker(func() *worker {
				return &worker{cumulative: eval.NewApplier(f.RangeFunction, f.parameter, grid, offset), values: make([]float64, grid.Windows)}
			})
			how := promstore.Reading{Purpose: promstore.Purpose{Windows: grid}, StaleMarkers: f.isSelector, DeltasApart: f.SumsDeltas}
			if !f.isSelector {
				how.Function = f.call.Func.Name
			}
			err := selected.Each(ctx, how, func(number, index int, samples, deltas *eval.Samples) {
				if len(samples.Times) == 0 && deltas == nil {
					return
				}
				w := workers.Of(number)
				if w.cumulative.Apply(w.values, samples); f.SumsDeltas {
					w.rated.note(selected.Name(index), w.values)
				}
				if deltas != nil {
					if w.deltas == nil {
						w.deltas, w.sums = eval.NewApplier(eval.RangeFunctions["sum_over_time"], 0, grid, offset), make([]float64, grid.Windows)
					}
					w.deltas.Apply(w.sums, deltas)
					w.cumulative.AddDeltas(w.values, w.sums)
				}
				visit(number, index, w.values)
			})
			workers.Each(func(w *worker) { e.remarkOnGauges(w.rated, f.call) })
			return err
		}}, nil
	}
}

func isPresent(v float64) bool { return !eval.IsAbsent(v) }

// rated has the names of the series that had a rate. Those of one name mostly come together, and it is then listed once.
type rated []string

func (r *rated) note(name string, rates []float64) {
	if (len(*r) == 0 || (*r)[len(*r)-1] != name) && slices.ContainsFunc(rates, isPresent) {
		*r = append(*r, name)
	}
}

func (e *evaluation) remarkOnGauges(names rated, call *parser.Call) {
	for _, name := range names {
		if name != "" && !schema.IsCounterName(name) {
			e.remarks.Add(annotations.NewPossibleNonCounterInfo(name, call.Args[0].PositionRange()))
		}
	}
}

// stepsOf returns a subquery's own steps, if it is one that we compute.
func (e *evaluation) stepsOf(node *parser.SubqueryExpr, outer eval.Grid) (eval.Grid, bool) {
	grid, every := windows(outer, node.OriginalOffset.Milliseconds(), node.Range.Milliseconds()), e.stepOf(node)
	if every <= 0 || node.Timestamp != nil || node.StartOrEnd != 0 {
		return eval.Grid{}, false
	}
	first, last := schema.FloorDiv(int64(grid.From()), every)+1, schema.FloorDiv(int64(grid.To()), every)
	return eval.Grid{First: schema.UnixMilli(first * every), Step: every, Windows: int(last - first + 1)}, first <= last && last-first < maxSubquerySteps
}

func (e *evaluation) subquery(node *parser.SubqueryExpr, f over, steps eval.Grid) step {
	inner, ours := e.stepsOf(node, steps)
	if !ours {
		return nil
	}
	offset := node.OriginalOffset.Milliseconds()
	grid := windows(steps, offset, node.Range.Milliseconds())
	return e.compile(node.Expr, inner).then(func(_ context.Context, v vector) (vector, error) {
		var names *promstore.Groups
		var nameOf []int32
		if f.SumsDeltas {
			names, nameOf = v.Group(promstore.Projection{Names: []string{model.MetricNameLabel}})
		}
		type worker struct {
			*eval.Applier
			eval.Samples
			values []float64
			rated  rated
		}
		workers := eval.NewPerWorker(func() *worker {
			return &worker{Applier: eval.NewApplier(f.RangeFunction, f.parameter, grid, offset), values: make([]float64, grid.Windows)}
		})
		return vector{v.labelled, func(ctx context.Context, visit visitor) error {
			err := v.each(ctx, func(number, index int, values []float64) {
				if ctx.Err() != nil {
					return // One series may take seconds, and a batch has many.
				}
				w := workers.Of(number)
				w.Take(inner, values)
				if w.Apply(w.values, &w.Samples); f.SumsDeltas {
					w.rated.note(names.Labels[nameOf[index]].Get(model.MetricNameLabel), w.values)
				}
				visit(number, index, w.values)
			})
			workers.Each(func(w *worker) { e.remarkOnGauges(w.rated, f.call) })
			return cmp.Or(err, context.Cause(ctx))
		}}, nil
	})
}
