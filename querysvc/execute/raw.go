package execute

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync"

	"gitlab.com/gaugehouse/gaugehouse/internal/series"
	"gitlab.com/gaugehouse/gaugehouse/querysvc/archive"
	"gitlab.com/gaugehouse/gaugehouse/querysvc/plan"
	"gitlab.com/gaugehouse/gaugehouse/schema"
)

// errResumed marks a read of the main store in which a point may follow a raw one.
var errResumed = errors.New("a series that was silent when its rule ended needs its last raw point")

// resumed has the resources of such points, each with the rule's end.
type resumed struct {
	mutex sync.Mutex
	after map[schema.SetID]schema.UnixMilli
}

func (r *resumed) note(resource schema.SetID, at schema.UnixMilli) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	if r.after == nil {
		r.after = map[schema.SetID]schema.UnixMilli{}
	}
	r.after[resource] = max(r.after[resource], at)
}

// checkResumed passes the resources that came only after the rule had ended.
func (e *execution) checkResumed(ctx context.Context) error {
	if len(e.resumed.after) == 0 || !e.mayTakeRaw {
		return nil
	}
	side := e.Project.At(schema.Raw)
	if err := e.source.Sync(ctx, side, slices.Max(slices.Collect(maps.Values(e.resumed.after)))); err != nil {
		return err
	}
	earliest, err := e.raw().Earliest(ctx, side, slices.Collect(maps.Keys(e.resumed.after)), e.Horizon)
	for resource, first := range earliest {
		if err == nil && first <= e.resumed.after[resource] {
			return errResumed
		}
	}
	return err
}

// A raw point's predecessor may be in the lake, where no statement of the plan would find it.

func (e *execution) raw() archive.Raw {
	return archive.Raw{Archive: e.source.Archive, ClickHouse: e.db}
}

func (e *execution) appendRawPredecessors(ctx context.Context, dst []plan.Earlier, chains []plan.Chain) ([]plan.Earlier, error) {
	read := e.Scan(true).From
	all := make([]*series.Sought, len(chains))
	for i, c := range chains {
		all[i] = &series.Sought{SeriesID: c.Series.ID(), Type: c.Series.Metric.Type, Start: c.Start, From: max(c.Series.Earliest, e.Horizon), To: read - 1}
		if began := c.Start.Milli(); began < read {
			all[i].From = max(all[i].From, began)
		}
	}
	err := e.raw().Find(ctx, e.Project, all, true)
	for i, s := range all {
		if s.Found != nil {
			dst = append(dst, plan.Earlier{Series: chains[i].Series, Hour: s.Found.Time.Milli().Hour()})
		}
	}
	return dst, err
}

func (f *folder) loadEarlierRaw(ctx context.Context, batch *plan.Batch) error {
	stored := map[*plan.Series]series.Stored{}
	for i, s := range batch.Stored() {
		stored[batch.Series[i]] = s
	}
	byHour, seen := map[schema.Hour][]series.Stored{}, map[plan.Earlier]bool{}
	for _, e := range batch.Earlier {
		if !seen[e] {
			seen[e], byHour[e.Hour] = true, append(byHour[e.Hour], stored[e.Series])
		}
	}
	for hour, all := range byHour {
		if err := f.raw().Load(ctx, f.Project, all, max(hour.Start(), f.Horizon), (hour+1).Start()-1, f.batch); err != nil {
			return err
		}
	}
	return f.holdBatch(f.batch.Bytes())
}
