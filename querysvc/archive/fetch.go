package archive

import (
	"context"
	"sync"

	"github.com/ClickHouse/ch-go/proto"

	"gitlab.com/gaugehouse/gaugehouse/internal/coverage"
	"gitlab.com/gaugehouse/gaugehouse/internal/rollup"
	"gitlab.com/gaugehouse/gaugehouse/internal/series"
	"gitlab.com/gaugehouse/gaugehouse/internal/storage"
	"gitlab.com/gaugehouse/gaugehouse/internal/storage/stored"
	"gitlab.com/gaugehouse/gaugehouse/querysvc/plan"
	"gitlab.com/gaugehouse/gaugehouse/schema"
)

// fetch is some hours of a reading: their points if the view is None, and otherwise their rollups.
type fetch struct {
	*Reading
	db       storage.Runner
	snapshot *coverage.Snapshot
	hold     func(bytes int64) error
	view     rollup.View
	tails    bool
	hours    schema.Hours
}

// fromClickHouse adds what some series have in some of the hours, from one millisecond to another.
func (f *fetch) fromClickHouse(ctx context.Context, all []series.Stored, hours schema.Hours, from, to schema.UnixMilli, into *series.Batch) error {
	if f.view != rollup.None {
		return f.rollups(ctx, all, hours, from, to, into)
	}
	return f.points(ctx, f.Project, all, hours, from, to, into)
}

func (f *fetch) points(ctx context.Context, project schema.Project, all []series.Stored, hours schema.Hours, from, to schema.UnixMilli, into *series.Batch) error {
	block := into
	if f.packs() {
		block = series.NewBatch()
		defer block.Release()
	}
	for _, table := range [...]string{schema.PointsTable, schema.DistributionsTable} {
		own := OfTable(all, table)
		if len(own) == 0 {
			continue
		}
		var index proto.ColUInt32
		rows := stored.BorrowPoints(table)
		err := f.db.Run(ctx, plan.PointRows(project, table, rows.SQL, own, hours), storage.Results(append([]proto.ColResult{&index}, rows.Results...)...), func(count int) error {
			for i := range count {
				s := &own[index[i]]
				if block.AddRow(s.Place, rows.Row(i, s.Type), from, to); block != into {
					into.TakePacked(block)
				}
			}
			f.count("points", count)
			return f.hold(into.Bytes())
		})
		if rows.Release(); err != nil {
			return err
		}
	}
	return nil
}

type rollupColumns struct {
	rollup.Decoder
	index proto.ColUInt32
	day   proto.ColInt32
	job   proto.ColInt64
	cells proto.ColStr
}

var rollupReceivers = sync.Pool{New: func() any { return new(rollupColumns) }}

func (f *fetch) rollups(ctx context.Context, all []series.Stored, hours schema.Hours, from, to schema.UnixMilli, into *series.Batch) error {
	c := rollupReceivers.Get().(*rollupColumns)
	defer rollupReceivers.Put(c)
	var (
		day   schema.Day
		job   int64
		spans []schema.HourSpan
		place int
	)
	add := func(row *series.Row) { into.AddRowWithin(place, row, spans, from, to) }
	return f.db.Run(ctx, plan.RollupRows(f.Project, all, hours, f.tails), storage.Results(&c.index, &c.day, &c.job, &c.cells), func(count int) error {
		for i := range count {
			if schema.Day(c.day[i]) != day || c.job[i] != job {
				if day, job, spans = schema.Day(c.day[i]), c.job[i], spans[:0]; f.snapshot.Owners[day] != nil {
					spans = (f.snapshot.Owners[day].Of(job) & hours.Of(day)).AppendSpans(spans, day)
				}
			}
			if len(spans) == 0 {
				continue
			}
			s := &all[c.index[i]]
			place = s.Place
			if err := c.Rows(c.cells.RowBytes(i), day, s.Type, f.view, add); err != nil {
				return err
			}
		}
		f.count("rollups", count)
		return f.hold(into.Bytes())
	})
}
