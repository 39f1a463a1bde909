package export

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"

	"github.com/ClickHouse/ch-go/proto"

	"gitlab.com/gaugehouse/gaugehouse/internal/eval"
	"gitlab.com/gaugehouse/gaugehouse/internal/index"
	"gitlab.com/gaugehouse/gaugehouse/internal/series"
	"gitlab.com/gaugehouse/gaugehouse/internal/storage"
	"gitlab.com/gaugehouse/gaugehouse/internal/storage/stored"
	"gitlab.com/gaugehouse/gaugehouse/querysvc/archive"
	"gitlab.com/gaugehouse/gaugehouse/querysvc/plan"
	"gitlab.com/gaugehouse/gaugehouse/schema"
)

const (
	// pageSeries is how many are listed at once.
	pageSeries = 8 << 10
	// A batch is sized from the one before to take about batchBytes. One that comes to maxBatchBytes is halved.
	firstBatchSeries = 256
	batchBytes       = 16 << 20
	maxBatchBytes    = 64 << 20
	seriesBytes      = 128
)

var errBatchTooLarge = errors.New("the batch is too large")

// day is one side's series of one day.
type day struct {
	side
	described map[schema.MetricID]*schema.Metric
	batch     *series.Batch
}

func (e *Export) writeDay(ctx context.Context, s side) error {
	d := &day{side: s, described: map[schema.MetricID]*schema.Metric{}, batch: series.NewBatch()}
	defer d.batch.Release()
	defer e.Turn.Rewind(e.Turn.Mark())
	if err := e.describe(ctx, d); err != nil {
		return err
	}
	for after, hasMore := (*schema.SeriesID)(nil), true; hasMore; {
		mark := e.Turn.Mark()
		page, last, err := e.list(ctx, d, after)
		after, hasMore = last, last != nil
		for err == nil && len(page) > 0 {
			size := min(e.batchSeries, len(page))
			page, err = page[size:], e.writeBatch(ctx, d, page[:size], d.Scan)
		}
		if e.Turn.Rewind(mark); err != nil {
			return err
		}
	}
	// A message with one day's descriptions leaves no doubt which are the newest.
	return e.out.flush()
}

func (e *Export) describe(ctx context.Context, d *day) error {
	var (
		id          proto.ColUInt64
		description proto.ColStr
		metadata    = stored.NewAttributes()
	)
	return storage.EachRow(ctx, e.ClickHouse, d.Descriptions(), func(i int) error {
		m := e.metrics[schema.MetricID(id[i])]
		if m == nil {
			return nil
		}
		said := &schema.Metric{
			Verbatim: m.Naming == index.AsSent, Type: m.Type, Name: m.Name, Unit: m.Unit, Description: description.Row(i), Metadata: index.SetOf(metadata.Row(i)),
		}
		d.described[m.ID] = said
		return e.Turn.Memory(metricBytes + int64(len(said.Description)+len(said.Metadata)))
	}, &id, &description, metadata.Keys, metadata.Values)
}

// list returns the next series that the selectors take. last is nil if no more follow.
func (e *Export) list(ctx context.Context, d *day, after *schema.SeriesID) (page []*index.Series, last *schema.SeriesID, err error) {
	var (
		metric         proto.ColUInt64
		resource, own  proto.ColUInt128
		attributes     = stored.NewAttributes()
		ids            []schema.SeriesID
		sets, resolved = map[schema.SetID]*index.Set{}, map[schema.SetID]*index.Set{}
	)
	err = storage.EachRow(ctx, e.ClickHouse, d.SeriesAfter(d.metrics, after, pageSeries), func(i int) error {
		id, bytes := storage.SeriesID(metric[i], resource[i], own[i]), seriesBytes
		if ids, resolved[id.Resource] = append(ids, id), nil; sets[id.Attributes] == nil {
			sets[id.Attributes] = index.NewSet(id.Attributes, attributes.Row(i))
			bytes += sets[id.Attributes].Bytes()
		}
		return e.Turn.Memory(int64(bytes))
	}, &metric, &resource, &own, attributes.Keys, attributes.Values)
	if err != nil || len(ids) == 0 {
		return nil, nil, err
	} else if len(ids) == pageSeries {
		last = new(ids[len(ids)-1])
	}
	err = storage.EachRow(ctx, e.ClickHouse, d.ResourceSets(slices.Collect(maps.Keys(resolved))), func(i int) error {
		id := storage.SetID(resource[i])
		resolved[id] = index.NewResource(id, attributes.Row(i))
		return e.Turn.Memory(int64(resolved[id].Bytes()))
	}, &resource, attributes.Keys, attributes.Values)
	if err != nil {
		return nil, nil, err
	}
	for _, id := range slices.Compact(ids) {
		// Either is missing only if its first points came after the export began.
		if resolved[id.Resource] == nil || d.described[id.Metric] == nil {
			continue
		}
		s := &index.Series{Member: &index.Member{Metric: e.metrics[id.Metric], Resource: resolved[id.Resource]}, Own: sets[id.Attributes]}
		if e.takes != nil {
			if isTaken, err := e.takes(s); err != nil {
				return nil, nil, fmt.Errorf("%w: %w", ErrRefused, err)
			} else if !isTaken {
				continue
			}
		}
		page = append(page, s)
	}
	return page, last, nil
}

// writeBatch counts against the limits as one query does.
func (e *Export) writeBatch(ctx context.Context, d *day, all []*index.Series, scan plan.Scan) error {
	mark := e.Turn.Mark()
	defer e.Turn.Rewind(mark)
	bytes, err := e.load(ctx, d, all, scan)
	if errors.Is(err, errBatchTooLarge) {
		e.Turn.Rewind(mark)
		return e.writeHalves(ctx, d, all, scan)
	} else if err != nil {
		return err
	}
	e.batchSeries = int(min(max(int64(len(all))*batchBytes/max(bytes, 1), 1), 8*int64(e.batchSeries), pageSeries))
	for place, s := range all {
		eval.Pause(ctx)
		runs, areApart := d.batch.Of(place)
		id := s.ID()
		if e.Deleted != nil && s.Metric.Type.Monotonic() && e.Deleted.Has(e.Project, id.Metric) {
			e.rebased.apply(runs, id, func(r *series.Run) bool { return e.Deleted.LostBefore(e.Project, id, r.Start, r.First()) })
		}
		if err := e.out.addSeries(d.described[id.Metric], s, runs, areApart, e.exemplarsOf(id, place, len(runs) > 0)); err != nil {
			return err
		}
	}
	return context.Cause(ctx)
}

func (e *Export) writeHalves(ctx context.Context, d *day, all []*index.Series, scan plan.Scan) error {
	first, second, early, late := all, all, scan, scan
	if len(all) > 1 {
		first, second = all[:len(all)/2], all[len(all)/2:]
	} else {
		late.From = ((scan.From.Hour() + scan.To.Hour() + 1) / 2).Start()
		early.To = late.From - 1
	}
	if err := e.writeBatch(ctx, d, first, early); err != nil {
		return err
	}
	return e.writeBatch(ctx, d, second, late)
}

// load fills the day's batch and the exemplars, and returns their memory. It fails with errBatchTooLarge if less would help.
func (e *Export) load(ctx context.Context, d *day, all []*index.Series, scan plan.Scan) (held int64, err error) {
	canHalve := len(all) > 1 || scan.From.Hour() < scan.To.Hour()
	hold := func(bytes int64) error {
		more := bytes - held
		if held = bytes; !canHalve {
			return e.Turn.Memory(more)
		} else if bytes > maxBatchBytes || !e.Turn.TryMemory(more) {
			return errBatchTooLarge
		}
		return nil
	}
	listed := make([]series.Stored, len(all))
	for place, s := range all {
		listed[place] = series.Stored{SeriesID: s.ID(), Type: s.Metric.Type, Place: place}
	}
	// No cache is large enough for so many series, and so this pushes nothing out of it.
	reading, err := e.Archive.Begin(ctx, archive.Read{Scan: scan, Horizons: schema.Horizons{Points: scan.From, Rollups: scan.From}}, math.MaxInt32)
	if err != nil {
		return 0, err
	}
	d.batch.Reset()
	if err := reading.Load(ctx, e.ClickHouse, listed, d.batch, hold); err != nil {
		return 0, err
	}
	d.batch.Sort(len(all))
	if err := e.loadExemplars(ctx, scan, all, func(more int64) error { return hold(held + more) }); err != nil {
		return 0, err
	}
	if err := e.Turn.Series(len(all)); err != nil {
		return 0, err
	}
	return held, e.Turn.Points(d.batch.Points())
}
