package gitlab

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/ClickHouse/ch-go/proto"

	"gitlab.com/gaugehouse/gaugehouse/internal/aggregation"
	"gitlab.com/gaugehouse/gaugehouse/internal/eval"
	"gitlab.com/gaugehouse/gaugehouse/internal/series"
	"gitlab.com/gaugehouse/gaugehouse/querysvc/plan"
	"gitlab.com/gaugehouse/gaugehouse/schema"
)

// at returns the store of a side, which shows only some metrics.
func (s *Store) at(side schema.Side, metrics []*aggregation.Metric) *Store {
	other := *s
	other.Project, other.only = s.Project.At(side), aggregation.IDs(metrics)
	return &other
}

// having returns the metrics of a name, or all if that is empty, that may have points within retention on a staged side.
func (s *Store) having(side schema.Side, name string) []*aggregation.Metric {
	var names []string
	if name != "" {
		names = []string{name}
	}
	return s.Aggregates.Having(s.Project, names, side, s.Horizon, schema.QueryLimit)
}

// gather joins what is read of the main store, of the raw series, and of the aggregates whose raw points are discarded.
func (s *Store) gather(ctx context.Context, name string, read func(*Store) (catalog, error)) (catalog, error) {
	stores := []*Store{s}
	if kept := s.having(schema.Raw, name); len(kept) > 0 {
		stores = append(stores, s.at(schema.Raw, kept))
	}
	if discarded := s.having(schema.Discarded, name); len(discarded) > 0 {
		if err := s.SyncAggregates(ctx, discarded, -schema.QueryLimit, schema.QueryLimit); err != nil {
			return nil, err
		}
		stores = append(stores, s.at(schema.Sums, discarded))
	}
	all := catalog{}
	for _, store := range stores {
		found, err := read(store)
		if err != nil {
			return nil, err
		}
		for id, m := range found {
			if other := all[id]; other != nil {
				if other.last > m.last {
					m, other = other, m
				}
				m.keys, m.traced = append(m.keys, other.keys...), max(m.traced, other.traced)
			}
			all[id] = m
		}
	}
	return all, nil
}

// findLastRawPoints takes a time from staging or else, since the lake could tell only by reading every series, from the
// aggregate. A point leaves staging only once the aggregate has it.
func (s *Store) findLastRawPoints(ctx context.Context, all catalog, names []string) error {
	side := s.Project.Side()
	if side == schema.Sums {
		side = schema.Discarded
	}
	staged, sums := s.at(side, nil), s.at(schema.Sums, nil)
	exact, rounded := catalog{}, catalog{}
	for id, m := range all {
		// An interval that ends at midnight is of the next day.
		exact[id], rounded[id] = &metric{kind: m.kind}, &metric{kind: m.kind, lastDay: m.lastDay + 1}
	}
	retained := staged.between(s.Horizon, schema.QueryLimit)
	if err := staged.await(ctx, retained); err != nil {
		return err
	}
	if err := staged.findStoredPoints(ctx, exact, slices.Collect(maps.Keys(exact)), retained); err != nil {
		return err
	}
	if err := sums.await(ctx, retained); err != nil {
		return err
	}
	if err := sums.searchLastPoints(ctx, rounded, names); err != nil {
		return err
	}
	for id, m := range all {
		m.last = exact[id].last
		if known := s.Aggregates.Metric(s.Project.Owner(), id); known != nil && aggregation.LastEnd([]*aggregation.Metric{known}, m.last) < rounded[id].last {
			m.last = rounded[id].last
		}
	}
	return nil
}

// aggregated says how the aggregate can answer a chart. The zero one cannot.
type aggregated struct {
	// every is the least multiple of a minute and of the rules' intervals.
	every time.Duration
	// countsSeries says that it also knows how many series reported in each minute.
	countsSeries bool
}

// aggregatedOf does no I/O unless the aggregate could answer but for the chart's trace ids, which only raw series have.
func (s *Store) aggregatedOf(ctx context.Context, c *chart, keys []string) (aggregated, error) {
	a, from, isKept := aggregated{countsSeries: true}, c.start-schema.UnixMilli(c.resolution().Milliseconds()), true
	var ids []schema.MetricID
	for _, m := range s.Aggregates.Metrics(s.Project, []string{c.name}) {
		for _, r := range m.Rules() {
			if !c.is(m.Name, m.Type) || !r.Takes(from, c.end) {
				continue
			}
			dropsFilter := slices.ContainsFunc(c.filters, func(f filter) bool { return r.Drops(f.key) })
			if dropsFilter || slices.ContainsFunc(keys, r.Drops) || !r.Discard && (keys == nil || !c.adds(m.Type)) {
				return aggregated{}, nil
			}
			least := max(a.every, time.Minute)
			for a.every = least; a.every%time.Duration(r.Interval) != 0; {
				a.every += least
			}
			a.countsSeries = a.countsSeries && a.every == time.Minute && !m.Type.Monotonic() && keys != nil
			ids, isKept = append(ids, m.ID), isKept && !r.Discard
		}
	}
	if ids == nil {
		return aggregated{}, nil
	} else if c.isHeatmap || !isKept {
		return a, nil
	}
	raw := s.at(schema.Raw, nil)
	err := raw.Sync(ctx, raw.Project, schema.QueryLimit)
	if err == nil {
		err = raw.each(ctx, raw.between(from, c.end+schema.UnixMilli(c.resolution().Milliseconds())).AnyExemplar(ids), func(int) { a = aggregated{} }, new(proto.ColUInt8))
	}
	return a, err
}

// adds reports whether an aggregate gives what the chart's function does of the raw series.
func (c *chart) adds(kind schema.MetricType) bool {
	switch across := eval.Function(c.function); {
	case kind.IsDistribution():
		return kind != schema.Summary && (c.isHeatmap || across.IsPercentile())
	case kind.Monotonic():
		return across == eval.Sum
	default:
		return across == eval.Sum || across == eval.Avg || across == eval.Count
	}
}

// countAggregated adds, to the main store's points of each table and day, the raw ones, and the aggregate's where those are discarded.
func (s *Store) countAggregated(ctx context.Context, first, last schema.Day, counts map[string]map[schema.Day]int64) error {
	month := s.days(first, last)
	if discarded := s.Aggregates.Having(s.Project, nil, schema.Discarded, month.From, month.To); len(discarded) > 0 {
		if err := s.countDiscarded(ctx, discarded, month, counts); err != nil {
			return err
		}
	}
	if len(s.Aggregates.Having(s.Project, nil, schema.Raw, month.From, month.To)) == 0 {
		return nil
	}
	raw, staged := s.at(schema.Raw, nil), map[schema.Day]int64{}
	err := raw.await(ctx, month)
	for _, table := range [...]string{schema.StagedPointsTable, schema.StagedDistributionsTable} {
		if err == nil {
			err = raw.addDaily(ctx, raw.days(first, last).Stored(table), staged)
		}
	}
	for day := month.From.Hour().Day(); err == nil && day <= last; day++ {
		err = s.countRaw(ctx, day, staged[day], counts)
	}
	return err
}

func (s *Store) countDiscarded(ctx context.Context, metrics []*aggregation.Metric, month plan.Scan, counts map[string]map[schema.Day]int64) error {
	if err := s.SyncAggregates(ctx, metrics, month.From, month.To); err != nil {
		return err
	}
	sums := s.at(schema.Sums, metrics)
	month.Project = sums.Project
	err := sums.await(ctx, month)
	for _, table := range [...]string{schema.PointsTable, schema.DistributionsTable} {
		if err == nil {
			err = s.addDaily(ctx, month.AggregatePoints(table, slices.Collect(maps.Keys(sums.only))), counts[table])
		}
	}
	return err
}

func (s *Store) countRaw(ctx context.Context, day schema.Day, staged int64, counts map[string]map[schema.Day]int64) (err error) {
	whole, exported := s.days(day, day), int64(0)
	if s.Archive.Lake != nil {
		if exported, err = s.Archive.Lake.Rows(ctx, s.Project, whole.From, whole.To); err != nil {
			return err
		}
	}
	if stored := staged + exported; stored == 0 {
		return nil
	} else if stored > maxSifted {
		if s.Aggregates.Book(s.Project).CopyAll {
			stored = max(stored-counts[schema.PointsTable][day]-counts[schema.DistributionsTable][day], staged)
		}
		counts[schema.PointsTable][day] += stored
		return nil
	}
	// A raw read also has the points that had no rule, which are counted already.
	for side, sign := range map[schema.Side]int64{schema.Raw: 1, schema.Main: -1} {
		err = s.EachRaw(ctx, s.Project.At(side), nil, whole.From, whole.To, func(one series.Stored, runs []series.Run) {
			counts[plan.TableOf(one.Type)][day] += sign * int64(series.Distinct(runs, func(r *series.Run, p *series.Point) uint64 { return p.Digest(r.Type) }))
		})
		if err != nil {
			return err
		}
	}
	return nil
}
