package promeval

import (
	"cmp"
	"context"
	"math"
	"slices"
	"strconv"
	"sync"

	"github.com/prometheus/common/model"
	"github.com/prometheus/prometheus/promql"
	"github.com/prometheus/prometheus/promql/parser"
	"github.com/prometheus/prometheus/util/annotations"

	"gitlab.com/gaugehouse/gaugehouse/internal/eval"
	"gitlab.com/gaugehouse/gaugehouse/querysvc/promstore"
)

var reducers = map[parser.ItemType]reducer{
	parser.SUM: sum, parser.AVG: mean, parser.COUNT: count, parser.GROUP: present,
	parser.MIN: extreme(-1), parser.MAX: extreme(0),
	parser.STDDEV: spread(math.Sqrt), parser.STDVAR: spread(func(variance float64) float64 { return variance }),
}

// projection returns the labels that a list names. All others never include a metric's name.
func projection(names []string, without bool) promstore.Projection {
	p := promstore.Projection{Names: slices.Sorted(slices.Values(names)), Without: without}
	if without {
		return p.Nameless()
	}
	return p
}

func (e *evaluation) aggregation(node *parser.AggregateExpr, steps eval.Grid) step {
	by := projection(node.Grouping, node.Without)
	if how, isPlain := reducers[node.Op]; isPlain {
		return e.compile(node.Expr, steps).then(func(ctx context.Context, v vector) (vector, error) {
			groups, groupOf := v.Group(by)
			result, done, err := e.reducePushed(ctx, node, groupOf, len(groups.Labels), steps)
			if !done {
				result, err = e.reduce(ctx, v, groupOf, len(groups.Labels), steps, how)
			}
			return result.vector(groups.Labels), err
		})
	}
	parameter, isConstant := constant(node.Param)
	switch {
	case isConstant && node.Op == parser.QUANTILE && isLevel(parameter):
		return e.compile(node.Expr, steps).then(func(ctx context.Context, v vector) (vector, error) {
			return e.quantile(ctx, v, by, parameter, steps)
		})
	case isConstant && (node.Op == parser.TOPK || node.Op == parser.BOTTOMK) && parameter >= 1 && parameter <= math.MaxInt32:
		return e.compile(node.Expr, steps).then(func(ctx context.Context, v vector) (vector, error) {
			return e.top(ctx, v, by, int(parameter), flipOf(node.Op == parser.TOPK), steps)
		})
	}
	return nil
}

// flipOf is that of the keys which put the wanted values last.
func flipOf(greatest bool) int64 {
	if greatest {
		return 0
	}
	return -1
}

// byGroup holds a vector's rows, and computes each group's values from its own.
func (e *evaluation) byGroup(ctx context.Context, v vector, by promstore.Projection, steps eval.Grid,
	compute func(values []float64, rows []row),
) (vector, error) {
	rows, err := e.hold(ctx, v)
	if err != nil {
		return vector{}, err
	}
	groups, groupOf := v.Group(by)
	members, result := make([][]row, len(groups.Labels)), make(reduced, len(groups.Labels))
	for _, r := range rows {
		members[groupOf[r.index]] = append(members[groupOf[r.index]], r)
	}
	if !e.fits(len(members), groupBytes+steps.Windows*numberBytes) {
		return vector{}, errDeclined
	}
	return result.vector(groups.Labels), eval.Parallel(ctx, len(members), len(rows)*steps.Windows/4096+1, func(_ context.Context, _, g int) error {
		if members[g] != nil {
			result[g] = make([]float64, steps.Windows)
			compute(result[g], members[g])
		}
		return context.Cause(ctx)
	})
}

func (e *evaluation) quantile(ctx context.Context, v vector, by promstore.Projection, level float64, steps eval.Grid) (vector, error) {
	return e.byGroup(ctx, v, by, steps, func(values []float64, rows []row) {
		keys := make([]int64, 0, len(rows))
		for step := range values {
			keys = keys[:0]
			for i := range rows {
				if v := rows[i].at(step); isPresent(v) {
					keys = append(keys, eval.Key(v, 0))
				}
			}
			if ctx.Err() != nil {
				break
			}
			values[step] = eval.QuantileOfAny(level, keys)
		}
	})
}

// histogramQuantile is that of classic buckets.
func (e *evaluation) histogramQuantile(call *parser.Call, steps eval.Grid) step {
	level, isConstant := constant(call.Args[0])
	if !isConstant || !isLevel(level) {
		return nil
	}
	return e.compile(call.Args[1], steps).then(func(ctx context.Context, v vector) (vector, error) {
		texts, textOf := v.Group(promstore.Projection{Names: []string{model.BucketLabel}})
		bounds := make([]float64, len(texts.Labels))
		for i, set := range texts.Labels {
			var err error
			if bounds[i], err = strconv.ParseFloat(set.Get(model.BucketLabel), 64); err != nil || math.IsNaN(bounds[i]) {
				return vector{}, errDeclined
			}
		}
		var remarking sync.Mutex
		others := promstore.Projection{Names: []string{model.BucketLabel}, Without: true}
		quantiles, err := e.byGroup(ctx, v, others, steps, func(values []float64, rows []row) {
			slices.SortFunc(rows, func(a, b row) int { return cmp.Compare(bounds[textOf[a.index]], bounds[textOf[b.index]]) })
			var buckets promql.Buckets
			for step := range values {
				buckets, values[step] = buckets[:0], eval.Absent
				for i := range rows {
					if v := rows[i].at(step); isPresent(v) {
						buckets = append(buckets, promql.Bucket{UpperBound: bounds[textOf[rows[i].index]], Count: v})
					}
				}
				if len(buckets) == 0 {
					continue
				}
				quantile, forced, _, least, greatest, fall := promql.BucketQuantile(level, buckets)
				if values[step] = quantile; forced {
					remarking.Lock()
					e.remarks.Add(annotations.NewHistogramQuantileForcedMonotonicityInfo("", call.Args[1].PositionRange(),
						int64(steps.Time(step)), least, greatest, fall))
					remarking.Unlock()
				}
			}
		})
		if err != nil {
			return vector{}, err
		}
		return e.dropName(ctx, quantiles, steps)
	})
}
