package execute

import (
	"context"
	"math"

	"github.com/ClickHouse/ch-go/proto"

	"gitlab.com/gaugehouse/gaugehouse/internal/eval"
	"gitlab.com/gaugehouse/gaugehouse/internal/storage"
	"gitlab.com/gaugehouse/gaugehouse/querysvc/plan"
	"gitlab.com/gaugehouse/gaugehouse/schema"
)

// openChains need a look-back, by the shape that reads them.
type openChains map[plan.Shape][]plan.Chain

// fold adds the points of some series to their groups.
func (e *execution) fold(ctx context.Context, series []*plan.Series, earlier []plan.Earlier) (openChains, error) {
	batches := e.Batches(series, earlier, AtOnce())
	found := make([][]plan.Chain, len(batches))
	err := e.eachFolder(func(folders eval.PerWorker[folder]) error {
		return eval.Parallel(ctx, len(batches), AtOnce(), func(ctx context.Context, worker, i int) (err error) {
			if batches[i].RowCost == 0 {
				found[i], err = e.foldInSQL(ctx, &batches[i])
			} else {
				found[i], err = folders.Of(worker).foldRows(ctx, &batches[i])
			}
			return err
		})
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

func (e *execution) foldInSQL(ctx context.Context, batch *plan.Batch) (open []plan.Chain, err error) {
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
			number := target[i]
			if !batch.ByGroup {
				number, windows = batch.Series[number].Group, batch.Function.OverWindows(windows[:0], buckets, e.Query.Grid)
			}
			g := e.groups[number]
			err := e.change(g, read, func() {
				if g.Points, g.rounded = g.Points+read, g.rounded || rounded; batch.ByGroup {
					g.AddBuckets(buckets)
				} else {
					g.Add(windows)
				}
			})
			if err != nil {
				return err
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
