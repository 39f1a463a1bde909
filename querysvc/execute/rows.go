package execute

import (
	"context"

	"github.com/ClickHouse/ch-go/proto"

	"gitlab.com/gaugehouse/gaugehouse/internal/eval"
	"gitlab.com/gaugehouse/gaugehouse/internal/index"
	"gitlab.com/gaugehouse/gaugehouse/internal/rollup"
	"gitlab.com/gaugehouse/gaugehouse/internal/storage"
	"gitlab.com/gaugehouse/gaugehouse/internal/storage/stored"
	"gitlab.com/gaugehouse/gaugehouse/querysvc/archive"
	"gitlab.com/gaugehouse/gaugehouse/querysvc/plan"
)

type readingKey struct {
	view       rollup.View
	increments bool
}

func readingKeyOf(m *plan.Metric) readingKey {
	return readingKey{rollup.ForReading(m.Reading, m.Type), m.Reading.Increments}
}

// chooseReadings has a metric's rows handed over if there is no SQL for it, or if rollups, the cache or the hot store can stand in for them.
func (e *execution) chooseReadings(ctx context.Context) error {
	e.readings = map[readingKey]*archive.Reading{}
	for _, m := range e.metrics {
		key := readingKeyOf(m)
		if e.readings[key] == nil {
			scan := e.Scan(key.increments)
			scan.To = e.coldThrough()
			reading, err := e.source.Begin(ctx, archive.Read{Scan: scan, View: key.view, Windows: e.Query.Grid}, len(e.series))
			if err != nil {
				return err
			}
			e.readings[key] = reading
		}
		if r := e.readings[key]; !m.Reading.HasSQL() || r.Rolled > 0 || r.Keeps || e.newer != nil || e.NeedsRows(m) {
			m.RowCost = r.Cost()
		}
	}
	return nil
}

// foldRows adds a batch's series to their groups in Go.
func (f *folder) foldRows(ctx context.Context, batch *plan.Batch) (open []plan.Chain, err error) {
	f.begin()
	all := batch.Stored()
	if err = f.readings[readingKeyOf(batch.Series[0].Metric)].Load(ctx, f.db, all, f.batch, f.holdBatch); err == nil && len(batch.Earlier) > 0 {
		err = f.loadEarlier(ctx, batch)
	}
	if err == nil && f.newer != nil {
		err = f.loadNewer(ctx, batch)
	}
	if err != nil {
		return nil, err
	}
	f.CountsWhole = func(head eval.Head) (bool, error) {
		if f.IsOpen(f.current, head) {
			open = append(open, plan.Chain{Series: f.current, Start: head.Start})
		}
		return f.IsWhole(f.current, head), nil
	}
	err = f.foldBatch(batch.Series)
	return open, err
}

func (f *folder) loadNewer(ctx context.Context, batch *plan.Batch) error {
	newer := make([]*index.Series, len(batch.Series))
	for place, s := range batch.Series {
		newer[place] = s.Newer
	}
	return f.newer.Load(ctx, newer, f.batch)
}

func (f *folder) loadEarlier(ctx context.Context, batch *plan.Batch) error {
	if f.Project.Side().IsStaged() {
		return f.loadEarlierRaw(ctx, batch)
	}
	var place proto.ColUInt32
	rows := stored.BorrowPoints(batch.Table)
	defer rows.Release()
	return storage.EachRow(ctx, f.db, f.EarlierRows(batch, rows.SQL), func(i int) error {
		f.batch.AddRow(int(place[i]), rows.Row(i, batch.Series[place[i]].Metric.Type), f.Horizon, f.Grid.To())
		return f.holdBatch(f.batch.Bytes())
	}, append([]proto.ColResult{&place}, rows.Results...)...)
}

// holdBatch counts the largest that the worker has had.
func (f *folder) holdBatch(bytes int64) error {
	grown := max(bytes-f.largestBatch, 0)
	f.largestBatch += grown
	return f.holdOwn(grown)
}
