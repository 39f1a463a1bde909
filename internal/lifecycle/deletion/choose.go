package deletion

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/ClickHouse/ch-go/proto"

	"gitlab.com/gaugehouse/gaugehouse/ingester/entry"
	"gitlab.com/gaugehouse/gaugehouse/internal/aggregation"
	"gitlab.com/gaugehouse/gaugehouse/internal/index"
	"gitlab.com/gaugehouse/gaugehouse/internal/series"
	"gitlab.com/gaugehouse/gaugehouse/internal/storage"
	"gitlab.com/gaugehouse/gaugehouse/internal/storage/stored"
	"gitlab.com/gaugehouse/gaugehouse/schema"
)

// Selector says what PromQL selectors mean among some metrics. It returns those that they may take, and a test
// for their series. That fails for a series of which they take only a part.
type Selector func(selectors []string, among []*index.Metric) ([]*index.Metric, func(*index.Series) (bool, error), error)

// choice is the stored series that a target takes. It lists none if that is every one.
type choice struct {
	keyColumns
	// among are all the metrics of the target's days.
	among []*index.Metric
	// rules has those of each metric that it names.
	rules map[schema.MetricID][]*ruled
}

func (c *choice) feed(s *index.Series) {
	for _, r := range c.rules[s.Metric.ID] {
		r.feed(s)
	}
}

func (d *Deleter) selectAmong(t *Target, among []*index.Metric) ([]*index.Metric, func(*index.Series) (bool, error), error) {
	if len(t.Match) > 0 {
		return d.Select(t.Match, among)
	}
	isNamed := func(m *index.Metric) bool {
		return t.isEverySeries() || slices.Contains(t.Metrics, m.Name) || slices.Contains(t.Metrics, m.PrometheusName)
	}
	return slices.DeleteFunc(slices.Clone(among), func(m *index.Metric) bool { return !isNamed(m) }),
		func(s *index.Series) (bool, error) { return isNamed(s.Metric), nil }, nil
}

// choose flushes, and finds a delete's series. Unless it may refuse, it leaves out those that it would refuse.
func (d *Deleter) choose(ctx context.Context, t *tombstone, mayRefuse bool) (*choice, error) {
	c, aggregated := &choice{}, d.Aggregator.Keeper.Metrics(t.Project, nil)
	if err := d.Ingester.Settle(ctx, t.Project); err != nil || t.isEverySeries() && len(aggregated) == 0 {
		return c, err
	}
	// Only their aggregates may be left of these.
	for _, m := range aggregated {
		c.among = append(c.among, m.Metric)
	}
	var metrics stored.Metrics
	known := aggregation.IDs(aggregated)
	err := d.scopeOf(t).on(sent...).each(ctx, "SELECT DISTINCT "+stored.MetricsSQL+" FROM metrics WHERE $ours AND $inDays AND $older", func(i int) error {
		if m := metrics.Row(i); !known[m.ID] {
			c.among = append(c.among, m)
		}
		return nil
	}, metrics.Results()...)
	if err != nil {
		return nil, err
	}
	named, takes, err := d.selectAmong(&t.Target, c.among)
	if err == nil {
		c.rules, err = d.rulesOf(&t.Target, named, c.among)
	}
	if err != nil {
		return nil, fmt.Errorf("%w: %w", ErrRefused, err)
	}
	if !t.isEverySeries() {
		err = d.eachSeries(ctx, t, sent, named, func(id schema.SeriesID, s *index.Series) error {
			taken, err := takes(s)
			if err != nil && mayRefuse {
				return fmt.Errorf("%w: %w", ErrRefused, err)
			} else if taken {
				c.append(id)
				c.feed(s)
			}
			return nil
		})
	}
	if err != nil {
		return nil, err
	}
	return c, d.chooseAggregates(ctx, t, c, mayRefuse)
}

// eachSeries visits those of earlier generations that some metrics have on some sides, on a tombstone's days.
func (d *Deleter) eachSeries(ctx context.Context, t *tombstone, sides []schema.Side, named []*index.Metric, visit func(schema.SeriesID, *index.Series) error) error {
	if len(named) == 0 {
		return nil
	}
	var ids keyColumns
	byID := map[schema.MetricID]*index.Metric{}
	for _, m := range named {
		byID[m.ID] = m
		ids.append(schema.SeriesID{Metric: m.ID})
	}
	var (
		s          = d.scopeOf(t, ids.block("named")).on(sides...)
		key        keyColumns
		attributes = stored.NewAttributes()
		resources  = map[schema.SetID]*index.Set{}
	)
	const ofSeries = " FROM series WHERE $ofMetrics AND $inDays AND $older"
	err := s.each(ctx, "SELECT resource_id, "+stored.AttributesSQL+" FROM resources WHERE $ours AND $inDays AND resource_id IN (SELECT resource_id"+ofSeries+
		") LIMIT 1 BY resource_id", func(i int) error {
		id := storage.SetID(key.resource[i])
		resources[id] = index.NewResource(id, attributes.Row(i))
		return nil
	}, &key.resource, attributes.Keys, attributes.Values)
	if err != nil {
		return err
	}
	return s.each(ctx, "SELECT $key, "+stored.AttributesSQL+ofSeries+" LIMIT 1 BY $key", func(i int) error {
		id := key.row(i)
		member := &index.Member{Metric: byID[id.Metric], Resource: cmp.Or(resources[id.Resource], index.NoAttributes)}
		return visit(id, &index.Series{Member: member, Own: index.NewSet(id.Attributes, attributes.Row(i))})
	}, key.results(attributes.Keys, attributes.Values)...)
}

// record saves a choice, and applies the tombstone to the entries that ClickHouse has never taken.
func (d *Deleter) record(ctx context.Context, t *tombstone, c *choice) error {
	from, to := t.span()
	takenBy, setAside := map[entry.SeriesKey]bool{}, noSpan
	tests := map[schema.MetricID]func(*index.Series) (bool, error){}
	err := d.Ingester.DropSetAside(t.Project, t.Generation, func(key entry.SeriesKey, of entry.Series, at schema.UnixNano, _ bool) bool {
		taken, known := takenBy[key]
		if !known {
			said := of.Metric.Metric()
			metric := index.NewMetric(of.Metric.ID(), said, said.PrometheusName())
			if tests[metric.ID] == nil {
				_, tests[metric.ID], _ = d.selectAmong(&t.Target, append(slices.Clip(c.among), metric))
			}
			if takes := tests[metric.ID]; takes != nil {
				member := &index.Member{Metric: metric, Resource: index.NewResource(of.Resource.ID(), index.Attributes(of.Resource))}
				one := &index.Series{Member: member, Own: index.NewSet(of.Attributes.ID(), index.Attributes(of.Attributes))}
				if taken, _ = takes(one); taken { // A part is not taken.
					c.feed(one)
				}
			}
			takenBy[key] = taken
		}
		if taken = taken && at.Milli() >= from && at.Milli() <= to; taken {
			setAside = setAside.with(at.Milli(), at.Milli())
		}
		return taken
	})
	if err == nil && len(c.metric) > 0 {
		err = d.scopeOf(t).list(ctx, t.ID, &c.keyColumns)
	}
	if err == nil {
		err = d.recordAggregates(ctx, t, c, setAside)
	}
	if err != nil {
		return err
	}
	t.Chosen = true
	return d.save(t)
}

// preview returns the scope and the choice that a delete would have now.
func (d *Deleter) preview(ctx context.Context, target Target) (*scope, *choice, error) {
	t := &tombstone{Status: Status{Target: target}, Generation: math.MaxUint32}
	c, err := d.choose(ctx, t, true)
	if err != nil || len(c.metric) == 0 && len(c.rules) == 0 && !t.isEverySeries() {
		return nil, nil, err
	}
	return d.scopeOf(t, c.block("chosen")), c, nil
}

// Count is a dry run. Its series include those of which only rollups are left, and an aggregate's where its raw points are gone.
func (d *Deleter) Count(ctx context.Context, target Target) (Count, error) {
	count := Count{Project: target.Project}
	s, c, err := d.preview(ctx, target)
	if s == nil {
		return count, err
	}
	days, err := s.days(ctx, "SELECT DISTINCT day FROM series WHERE $ofMetrics AND $inDays")
	var (
		key    keyColumns
		points proto.ColUInt64
		seen   = map[schema.SeriesID]bool{}
	)
	add := func(sql string) {
		if err == nil {
			err = s.each(ctx, sql, func(i int) error {
				id := key.row(i)
				if seen[id] = true; c.rules[id.Metric] == nil {
					count.Points += points[i]
				}
				return nil
			}, key.results(&points)...)
		}
	}
	horizons := d.Horizons(target.Project, time.Now())
	// A day at a time bounds ClickHouse's memory.
	for _, day := range days {
		for _, table := range pointTables {
			add(fmt.Sprintf(`SELECT $key, sum(n) AS points FROM (
				SELECT $key, arrayUniq(groupArrayArray(arrayFilter(t -> t + $hourStart $inRange AND t + $hourStart >= %d, times))) AS n FROM %s
				WHERE $ofSeries AND $inHours AND $day = %d GROUP BY project, metric_id, hour, resource_id, attributes_id, start
			) GROUP BY $key HAVING points > 0 SETTINGS optimize_aggregation_in_order = 1`, horizons.Points, table, day))
		}
		if err == nil && day >= horizons.Rollups.Hour().Day() && day <= horizons.Points.Hour().Day() && horizons.Rollups < horizons.Points {
			var counted string
			counted, err = d.countedRollups(ctx, s.Project, day)
			add("SELECT DISTINCT $key, toUInt64(0) FROM rollups WHERE $ofSeries AND " + counted)
		}
	}
	if err == nil && len(c.rules) > 0 {
		err = d.eachTaken(ctx, s, horizons.Points, func(id schema.MetricID) bool { return c.rules[id] != nil }, func(one series.Stored, runs []series.Run) {
			seen[one.SeriesID] = true
			count.Points += uint64(series.Distinct(runs, func(r *series.Run, _ *series.Point) uint64 { return uint64(r.Start) }))
		})
	}
	if err == nil {
		err = d.eachOnlyAggregated(ctx, s.tombstone, c, func(r *ruled) []schema.SeriesID { return r.whole }, func(id schema.SeriesID, _ *ruled, _ schema.UnixMilli) { seen[id] = true })
	}
	count.Series = uint64(len(seen))
	return count, err
}
