package promstore

import (
	"context"
	"slices"

	"github.com/ClickHouse/ch-go/proto"

	"gitlab.com/gaugehouse/gaugehouse/internal/eval"
	"gitlab.com/gaugehouse/gaugehouse/internal/index"
	"gitlab.com/gaugehouse/gaugehouse/internal/rollup"
	"gitlab.com/gaugehouse/gaugehouse/internal/series"
	"gitlab.com/gaugehouse/gaugehouse/internal/storage"
	"gitlab.com/gaugehouse/gaugehouse/querysvc/archive"
	"gitlab.com/gaugehouse/gaugehouse/querysvc/execute"
	"gitlab.com/gaugehouse/gaugehouse/querysvc/plan"
	"gitlab.com/gaugehouse/gaugehouse/schema"
)

// Below minParallelHours of series a second statement costs more than a second core gains.
const minParallelHours = 512

// coldSource is the tier with the way in which it is read.
type coldSource struct {
	*cold
	reading *archive.Reading
}

func (c *cold) prepare(ctx context.Context, purpose archive.Read, series int) (prepared, error) {
	purpose.Scan = c.Scan
	if series == 0 {
		return prepared{size: 1}, nil
	}
	reading, err := c.store.Begin(ctx, purpose, series)
	if err != nil {
		return prepared{}, err
	}
	size, atOnce := batches(reading, series)
	return prepared{coldSource{c, reading}, size, atOnce}, nil
}

func batches(reading *archive.Reading, series int) (size, atOnce int) {
	atOnce = execute.AtOnce()
	most := max(archive.BatchSeriesHours/reading.Cost(), 1)
	// Each worker gets as many batches as the others.
	count := (series/most/atOnce + 1) * atOnce
	if count == atOnce {
		count = max(min(count, series*reading.Cost()/minParallelHours), 1)
	}
	return min(series/count+1, most), atOnce
}

// storedOf passes over nil series, and those of target_info.
func storedOf(all []*index.Series) (found []series.Stored) {
	for place, s := range all {
		if s != nil && s.Metric != index.TargetInfo {
			found = append(found, series.Stored{SeriesID: s.ID(), Type: s.Metric.Type, Place: place})
		}
	}
	return found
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
	hours := plan.Scan{Project: c.Project, From: c.From.Hour().Start(), To: (c.To.Hour() + 1).Start() - 1}
	shaped := storedOf(all)
	reading, err := c.store.Begin(ctx, archive.Read{Scan: hours, View: rollup.Lasts, OnlyEnds: true}, len(shaped))
	if err != nil {
		return err
	}
	// Rollups are so few that reading them whole is as quick as asking for the shapes alone.
	const fewHours = 6
	if c.Project.Side().IsStaged() || reading.Rolled > fewHours || reading.Rolled > 0 && hours.From < c.store.Horizons(c.Project).Points {
		err = c.loadShapes(ctx, reading, shaped, shapes)
	} else if len(shaped) > 0 {
		err = c.askShapes(ctx, all, shapes)
	}
	if err == nil && c.newer != nil {
		return c.newer.Shapes(ctx, newerOf(all), shapes)
	}
	return err
}

func (c *cold) askShapes(ctx context.Context, all []*index.Series, shapes []series.Shape) error {
	var place proto.ColUInt32
	var flags proto.ColUInt8
	var last, next []float64
	bounds := new(proto.ColFloat64).Array()
	return storage.EachRow(ctx, c.store.Archive.Summarising(c.Scan, c.store.ClickHouse), c.Bounds(all), func(i int) error {
		if next = bounds.RowAppend(i, next[:0]); !slices.Equal(next, last) {
			last = slices.Clone(next)
		}
		shapes[place[i]].Add(schema.Flags(flags[i]), last)
		return nil
	}, &place, &flags, bounds)
}

func (c *cold) loadShapes(ctx context.Context, reading *archive.Reading, all []series.Stored, shapes []series.Shape) error {
	size, atOnce := batches(reading, len(all))
	return eval.ParallelParts(ctx, len(all), size, atOnce, func(ctx context.Context, _, first, end int) error {
		batch, held := series.NewBatch(), tab{turn: c.store.Turn}
		defer batch.Release()
		defer held.giveBack()
		err := reading.Load(ctx, c.store.ClickHouse, all[first:end], batch, held.reach)
		for place, run := range batch.All() {
			shapes[place].Add(run.Flags, run.Bounds)
		}
		return err
	})
}

func (c coldSource) Load(ctx context.Context, all []*index.Series, into *series.Batch) error {
	// A worker has one batch at a time, and spends most of that here.
	held := tab{turn: c.store.Turn}
	defer held.giveBack()
	if err := c.reading.Load(ctx, c.store.ClickHouse, storedOf(all), into, held.reach); err != nil {
		return err
	}
	if err := c.loadTargets(ctx, all, into); err != nil || c.newer == nil {
		return err
	}
	return c.newer.Load(ctx, newerOf(all), into)
}
