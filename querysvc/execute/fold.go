package execute

import (
	"context"
	"math"
	"slices"
	"sync"

	"github.com/ClickHouse/ch-go/proto"

	"gitlab.com/gaugehouse/gaugehouse/internal/eval"
	"gitlab.com/gaugehouse/gaugehouse/internal/storage"
	"gitlab.com/gaugehouse/gaugehouse/querysvc/plan"
	"gitlab.com/gaugehouse/gaugehouse/schema"
)

// group gathers the series of one result.
type group struct {
	metric     *plan.Metric
	first      *plan.Series
	attributes []Attribute
	traits     schema.Traits

	mutex sync.Mutex
	// cells holds buckets if ClickHouse folds the series together, and otherwise windows.
	cells  []eval.Cell
	points int64
	// rounded says that ClickHouse added floats to a size where they skip integers.
	rounded bool
}

func (g *group) clear() { g.cells, g.points, g.rounded = nil, 0, false }

func (g *group) isIntegers() bool {
	return g.traits&schema.HasFloats == 0 && g.metric.Reading.Field == eval.Value
}

func (g *group) add(cells []eval.Cell, fold eval.Fold, points int64, rounded bool, traits schema.Traits) {
	g.mutex.Lock()
	defer g.mutex.Unlock()
	g.points, g.rounded, g.traits = g.points+points, g.rounded || rounded, g.traits|traits
	if g.cells == nil {
		g.cells = slices.Clone(cells)
	} else {
		fold.Merge(g.cells, cells)
	}
}

// openChains need a look-back, by the shape that reads them.
type openChains map[plan.Shape][]plan.Chain

// fold adds the points of some series to their groups.
func (e *execution) fold(ctx context.Context, series []*plan.Series, earlier []plan.Earlier) (openChains, error) {
	batches := e.Batches(series, earlier, AtOnce())
	found := make([][]plan.Chain, len(batches))
	err := eval.Parallel(ctx, len(batches), AtOnce(), func(ctx context.Context, _, i int) (err error) {
		found[i], err = e.foldBatch(ctx, &batches[i])
		return err
	})
	if err != nil {
		return nil, err
	}
	open := openChains{}
	for i, chains := range found {
		if len(chains) > 0 {
			open[batches[i].Shape] = append(open[batches[i].Shape], chains...)
		}
	}
	return open, nil
}

func (e *execution) foldBatch(ctx context.Context, batch *plan.Batch) (open []plan.Chain, err error) {
	var (
		target                 proto.ColUInt32
		values, rests, weights proto.ColFloat64
		points                 proto.ColUInt64
		openSeries, openStarts = new(proto.ColUInt32).Array(), new(proto.ColInt64).Array()
	)
	results := storage.Results(&target, values.Array(), points.Array())
	if batch.Exact {
		results = append(results, storage.Results(rests.Array())...)
	}
	if batch.PerObservation {
		results = append(results, storage.Results(weights.Array())...)
	}
	if batch.Increments {
		results = append(results, storage.Results(openSeries, openStarts)...)
	}
	buckets := make([]eval.Cell, e.Query.Grid.Buckets())
	var windows []eval.Cell
	err = e.db.Run(ctx, e.Points(batch), results, func(rows int) error {
		for i := range rows {
			var read int64
			var rounded bool
			for j, at := 0, i*len(buckets); j < len(buckets); j, at = j+1, at+1 {
				read += int64(points[at])
				buckets[j] = eval.Cell{Value: eval.Number{Float: values[at]}, Weight: float64(points[at])}
				if batch.Exact {
					buckets[j].Value.Rest = rests[at]
				} else if math.Abs(values[at]) >= schema.MaxExactInteger {
					rounded = true
				}
				if batch.PerObservation {
					buckets[j].Weight = weights[at]
				}
			}
			switch {
			case read == 0:
			case batch.ByGroup:
				e.groups[target[i]].add(buckets, batch.Function.Fold(), read, rounded, 0)
			default:
				windows = batch.Function.OverWindows(windows[:0], buckets, e.Query.Grid)
				e.groups[batch.Series[target[i]].Group].add(windows, e.Query.GroupBy.Function.Fold(), read, rounded, 0)
			}
			if batch.Increments {
				starts := openStarts.Row(i)
				for j, place := range openSeries.Row(i) {
					open = append(open, plan.Chain{Series: batch.Series[place], Start: schema.UnixNano(starts[j])})
				}
			}
		}
		return nil
	})
	return open, err
}
