package promstore

import (
	"context"
	"slices"

	"github.com/ClickHouse/ch-go/proto"

	"gitlab.com/gaugehouse/gaugehouse/internal/index"
	"gitlab.com/gaugehouse/gaugehouse/internal/series"
	"gitlab.com/gaugehouse/gaugehouse/internal/storage"
	"gitlab.com/gaugehouse/gaugehouse/internal/storage/stored"
	"gitlab.com/gaugehouse/gaugehouse/querysvc/execute"
	"gitlab.com/gaugehouse/gaugehouse/querysvc/plan"
	"gitlab.com/gaugehouse/gaugehouse/schema"
)

const (
	// batchSeriesHours is how much is loaded at once: about two million points at 15 s.
	batchSeriesHours = 8 << 10
	// Below minParallelSeries a second statement costs more than a second core gains.
	minParallelSeries = 256
)

func (c *cold) Batches(series int) (size, atOnce int) {
	atOnce = execute.AtOnce()
	most := max(batchSeriesHours/max(int(c.To.Hour()-c.From.Hour())+1, 1), 1)
	// Each worker gets as many batches as the others.
	count := (series/most/atOnce + 1) * atOnce
	return min(max(series/count+1, minParallelSeries), most), atOnce
}

// newerOf returns the hot store's series in the same places.
func newerOf(all []*index.Series) []*index.Series {
	newer := make([]*index.Series, len(all))
	for place, s := range all {
		if s != nil {
			newer[place], _ = s.Stored.(*index.Series)
		}
	}
	return newer
}

func (c *cold) Shapes(ctx context.Context, all []*index.Series, shapes []series.Shape) error {
	var place proto.ColUInt32
	var flags proto.ColUInt8
	var last, next []float64
	bounds := new(proto.ColFloat64).Array()
	err := c.each(ctx, c.Bounds(all), func(i int) error {
		if next = bounds.RowAppend(i, next[:0]); !slices.Equal(next, last) {
			last = slices.Clone(next)
		}
		shapes[place[i]].Add(schema.Flags(flags[i]), last)
		return nil
	}, &place, &flags, bounds)
	if err == nil && c.newer != nil {
		return c.newer.Shapes(ctx, newerOf(all), shapes)
	}
	return err
}

func (c *cold) Load(ctx context.Context, all []*index.Series, into *series.Batch) error {
	// A worker has one batch at a time, and spends most of that here.
	held := tab{turn: c.store.Turn}
	defer held.giveBack()
	for _, table := range [...]string{schema.PointsTable, schema.DistributionsTable} {
		if !slices.ContainsFunc(all, func(s *index.Series) bool {
			return s != nil && s.Metric != index.TargetInfo && plan.TableOf(s.Metric.Type) == table
		}) {
			continue
		}
		var place proto.ColUInt32
		rows := stored.BorrowPoints(table)
		err := c.each(ctx, c.Rows(table, rows.SQL, all), func(i int) error {
			into.AddRow(int(place[i]), rows.Row(i, all[place[i]].Metric.Type), c.From, c.To)
			return held.add(int64(into.Numbers())*numberBytes - held.used)
		}, append([]proto.ColResult{&place}, rows.Results...)...)
		if rows.Release(); err != nil {
			return err
		}
	}
	if err := c.loadTargets(ctx, all, into); err != nil || c.newer == nil {
		return err
	}
	return c.newer.Load(ctx, newerOf(all), into)
}

// loadTargets gives target_info a run from a resource's first point of each hour to its last.
func (c *cold) loadTargets(ctx context.Context, all []*index.Series, into *series.Batch) error {
	places := map[schema.SetID]int{}
	var resources []schema.SetID
	for place, s := range all {
		if s != nil && s.Metric == index.TargetInfo {
			places[s.Resource.ID], resources = place, append(resources, s.Resource.ID)
		}
	}
	if len(resources) == 0 {
		return nil
	}
	var id proto.ColUInt128
	var first, last proto.ColInt64
	return c.each(ctx, c.Presence(resources), func(i int) error {
		run := series.Presence(schema.UnixMilli(first[i]), schema.UnixMilli(last[i]))
		into.Add(places[storage.SetID(id[i])], &run, c.From, c.To)
		return nil
	}, &id, &first, &last)
}
