package archive

import (
	"context"
	"slices"
	"time"

	"github.com/ClickHouse/ch-go/proto"

	"gitlab.com/gaugehouse/gaugehouse/internal/index"
	"gitlab.com/gaugehouse/gaugehouse/internal/series"
	"gitlab.com/gaugehouse/gaugehouse/internal/storage"
	"gitlab.com/gaugehouse/gaugehouse/internal/storage/stored"
	"gitlab.com/gaugehouse/gaugehouse/querysvc/plan"
	"gitlab.com/gaugehouse/gaugehouse/schema"
)

// Lake has the raw points that have left staging.
type Lake interface {
	Load(ctx context.Context, project schema.Project, all []series.Stored, from, to schema.UnixMilli, into *series.Batch, hold func(bytes int64) error) error
	// Rows counts those of the files that overlap some time.
	Rows(ctx context.Context, project schema.Project, from, to schema.UnixMilli) (int64, error)
}

// loadRaw reads staging before the lake, as points leave the one only once they are in the other.
func (r *Reading) loadRaw(ctx context.Context, db storage.Runner, all []series.Stored, into *series.Batch, hold func(bytes int64) error) error {
	from := max(r.From, r.Horizons.Points)
	if len(all) == 0 || from > r.To {
		return nil
	}
	f := fetch{Reading: r, db: db, hold: hold}
	if err := f.points(ctx, r.raw, all, schema.HoursBetween(from, r.To), from, r.To, into); err != nil || r.Lake == nil {
		return err
	}
	return r.Lake.Load(ctx, r.Project, all, from, r.To, into, hold)
}

// Raw reads a staged side, with all that it shows, outside any query's plan. The caller has flushed what it needs.
type Raw struct {
	Archive
	ClickHouse storage.Runner
}

func holdAny(int64) error { return nil }

// Load adds some series to a batch.
func (r Raw) Load(ctx context.Context, side schema.Project, all []series.Stored, from, to schema.UnixMilli, into *series.Batch) error {
	reading, err := r.Begin(ctx, Read{Scan: plan.Scan{Project: side, From: from, To: to}, Horizons: schema.Horizons{Points: from, Rollups: from}}, len(all))
	if err != nil {
		return err
	}
	return reading.Load(ctx, r.ClickHouse, all, into, holdAny)
}

// Series visits those that a metric has on the days of some time, in the order of their ids.
func (r Raw) Series(ctx context.Context, side schema.Project, metric schema.MetricID, from, to schema.UnixMilli, visit func(id schema.SeriesID, resource, own schema.Set)) error {
	var (
		scan           = plan.Scan{Project: side, From: from, To: to}
		metricID       proto.ColUInt64
		resource, own  proto.ColUInt128
		all            []schema.SeriesID
		resources, ids []schema.SetID
	)
	err := storage.EachRow(ctx, r.ClickHouse, scan.Series([]schema.MetricID{metric}, nil), func(i int) error {
		id := storage.SeriesID(metricID[i], resource[i], own[i])
		all, resources, ids = append(all, id), append(resources, id.Resource), append(ids, id.Attributes)
		return nil
	}, &metricID, &resource, &own)
	sets, attributes := map[schema.SetID]schema.Set{}, stored.NewAttributes()
	for _, s := range []storage.Statement{scan.ResourceSets(distinct(resources)), scan.PointSets([]schema.MetricID{metric}, distinct(ids))} {
		if err == nil && len(all) > 0 {
			err = storage.EachRow(ctx, r.ClickHouse, s, func(i int) error {
				sets[storage.SetID(own[i])] = index.SetOf(attributes.Row(i))
				return nil
			}, &own, attributes.Keys, attributes.Values)
		}
	}
	slices.SortFunc(all, schema.SeriesID.Compare)
	for _, id := range slices.Compact(all) {
		// A resource is missing only if its first points are still being inserted.
		if resource, found := sets[id.Resource]; found && err == nil {
			visit(id, resource, sets[id.Attributes])
		}
	}
	return err
}

func distinct(ids []schema.SetID) []schema.SetID {
	slices.SortFunc(ids, schema.SetID.Compare)
	return slices.Compact(ids)
}

// Earliest returns the first point, from the day of some time on, of those of some resources that have one.
func (r Raw) Earliest(ctx context.Context, side schema.Project, resources []schema.SetID, from schema.UnixMilli) (map[schema.SetID]schema.UnixMilli, error) {
	return Earliest(ctx, r.ClickHouse, plan.Scan{Project: side, From: from, To: schema.QueryLimit}, resources)
}

// Earliest does the same on the days of any scan.
func Earliest(ctx context.Context, db storage.Runner, within plan.Scan, resources []schema.SetID) (map[schema.SetID]schema.UnixMilli, error) {
	var (
		id       proto.ColUInt128
		first    proto.ColInt64
		earliest = map[schema.SetID]schema.UnixMilli{}
	)
	return earliest, storage.EachRow(ctx, db, within.Earliest(distinct(resources)), func(i int) error {
		earliest[storage.SetID(id[i])] = schema.UnixMilli(first[i])
		return nil
	}, &id, &first)
}

// Find fills in the first or the last point of each of some chains. It looks near one end, and then ever further.
func (r Raw) Find(ctx context.Context, side schema.Project, all []*series.Sought, wantsLast bool) error {
	all, err := r.narrow(ctx, side, all)
	for reach := schema.UnixMilli(10 * time.Minute.Milliseconds()); err == nil && len(all) > 0; reach = min(12*reach, schema.HoursPerDay*schema.MillisPerHour) {
		from, to := schema.QueryLimit, -schema.QueryLimit
		for _, s := range all {
			from, to = min(from, s.From), max(to, s.To)
		}
		if wantsLast {
			from = max(from, to-reach)
		} else {
			to = min(to, from+reach)
		}
		near := slices.DeleteFunc(slices.Clone(all), func(s *series.Sought) bool { return s.To < from || s.From > to })
		for part := range slices.Chunk(near, max(int(BatchSeriesHours*schema.MillisPerHour/(reach+schema.MillisPerHour)), 1)) {
			if err == nil {
				err = r.search(ctx, side, part, from, to, wantsLast)
			}
		}
		for _, s := range near {
			if wantsLast {
				s.To = from - 1
			} else {
				s.From = to + 1
			}
		}
		all = slices.DeleteFunc(all, func(s *series.Sought) bool { return s.Found != nil || s.From > s.To })
	}
	return err
}

// BatchSeriesHours is how much is loaded at once: about four million points at 15 s.
const BatchSeriesHours = 16 << 10

// storedOf lists each series once, and returns the place of each chain's.
func storedOf(all []*series.Sought) (listed []series.Stored, places []int) {
	for i, s := range all {
		if i == 0 || s.SeriesID != all[i-1].SeriesID {
			listed = append(listed, series.Stored{SeriesID: s.SeriesID, Type: s.Type, Place: len(listed)})
		}
		places = append(places, len(listed)-1)
	}
	return listed, places
}

// narrow sorts the chains, holds each to the days on which its series reported, and leaves out those with none.
func (r Raw) narrow(ctx context.Context, side schema.Project, all []*series.Sought) ([]*series.Sought, error) {
	all = slices.DeleteFunc(slices.Clone(all), func(s *series.Sought) bool { return s.From > s.To })
	if len(all) == 0 {
		return nil, nil
	}
	slices.SortFunc(all, func(a, b *series.Sought) int { return a.Compare(b.SeriesID) })
	scan := plan.Scan{Project: side, From: schema.QueryLimit, To: -schema.QueryLimit}
	for _, s := range all {
		scan.From, scan.To = min(scan.From, s.From), max(scan.To, s.To)
	}
	var (
		listed, places = storedOf(all)
		place          proto.ColUInt32
		first, last    proto.ColInt32
		spans          = make([]schema.HourSpan, len(listed))
	)
	err := storage.EachRow(ctx, r.ClickHouse, scan.SeriesDays(listed), func(i int) error {
		spans[place[i]] = schema.HourSpan{First: schema.Day(first[i]).FirstHour(), End: schema.Day(last[i] + 1).FirstHour()}
		return nil
	}, &place, &first, &last)
	for i, s := range all {
		s.From, s.To = max(s.From, spans[places[i]].From()), min(s.To, spans[places[i]].To())
	}
	return slices.DeleteFunc(all, func(s *series.Sought) bool { return s.From > s.To }), err
}

func (r Raw) search(ctx context.Context, side schema.Project, all []*series.Sought, from, to schema.UnixMilli, wantsLast bool) error {
	listed, places := storedOf(all)
	batch := series.NewBatch()
	defer batch.Release()
	if err := r.Load(ctx, side, listed, from, to, batch); err != nil {
		return err
	}
	batch.Sort(len(listed))
	for i, s := range all {
		runs, _ := batch.Of(places[i])
		s.Take(runs, wantsLast)
	}
	return nil
}
