package execute

import (
	"context"
	"maps"
	"slices"

	"github.com/ClickHouse/ch-go/proto"

	"gitlab.com/gaugehouse/gaugehouse/internal/series"
	"gitlab.com/gaugehouse/gaugehouse/internal/storage"
	"gitlab.com/gaugehouse/gaugehouse/querysvc/archive"
	"gitlab.com/gaugehouse/gaugehouse/querysvc/plan"
	"gitlab.com/gaugehouse/gaugehouse/schema"
)

// storedBytes is the memory of a series.Stored in a list that grows.
const storedBytes = 96

// EachRaw visits, a day at a time, what a side shows of the metrics whose raw points are kept. With resources,
// it takes only their series. It must follow a Sync, and may run on several goroutines.
func (s *Source) EachRaw(ctx context.Context, side schema.Project, resources []schema.SetID, from, to schema.UnixMilli, visit func(series.Stored, []series.Run)) error {
	types, lastDay := map[schema.MetricID]schema.MetricType{}, from.Hour().Day()
	for _, m := range s.Aggregates.Having(side, nil, schema.Raw, from, to) {
		types[m.ID], lastDay = m.Type, max(lastDay, m.LastDay)
	}
	ids := slices.Sorted(maps.Keys(types))
	for day := from.Hour().Day(); len(ids) > 0 && day <= min(lastDay, to.Hour().Day()); day++ {
		var (
			scan          = plan.Scan{Project: side, From: max(from, day.FirstHour().Start()), To: min(to, (day+1).FirstHour().Start()-1)}
			statement     = scan.AllSeries(ids)
			metric        proto.ColUInt64
			resource, own proto.ColUInt128
			all           []series.Stored
		)
		if resources != nil {
			statement = scan.SeriesOfResources(ids, resources)
		}
		err := storage.EachRow(ctx, s.ClickHouse, statement, func(i int) error {
			id := storage.SeriesID(metric[i], resource[i], own[i])
			if err := s.Turn.Memory(storedBytes); err != nil {
				return err
			}
			all = append(all, series.Stored{SeriesID: id, Type: types[id.Metric]})
			return nil
		}, &metric, &resource, &own)
		if err == nil {
			err = archive.Raw{Archive: s.Archive, ClickHouse: s.ClickHouse}.Each(ctx, side, all, scan.From, scan.To, visit)
		}
		if s.Turn.TryMemory(-storedBytes * int64(len(all))); err != nil {
			return err
		}
	}
	return nil
}
