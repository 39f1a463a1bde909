package gitlab

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/ClickHouse/ch-go/proto"

	"gitlab.com/gaugehouse/gaugehouse/ingester/hot"
	"gitlab.com/gaugehouse/gaugehouse/internal/storage"
	"gitlab.com/gaugehouse/gaugehouse/querysvc/plan"
	"gitlab.com/gaugehouse/gaugehouse/schema"
)

// About what each thing takes, with its copy in a reply.
const (
	metricBytes = 384
	keyBytes    = 96
)

// metric is what is known of one without reading its history.
type metric struct {
	id                schema.MetricID
	kind              schema.MetricType
	name, description string
	// keys are those of its points and of its resources, with repeats until it is merged.
	keys    []string
	lastDay schema.Day
	// last is the time of its last point, or 0 while none has been found.
	last schema.UnixMilli
	// traced is the time of its last exemplar of the traces that were asked for, or 0.
	traced schema.UnixNano
}

type catalog map[schema.MetricID]*metric

// catalog returns the metrics that have a name, or all if it is empty, with only their points' keys.
func (s *Store) catalog(ctx context.Context, name string) (catalog, error) {
	var (
		id                 proto.ColUInt64
		kind               proto.ColUInt8
		names, description proto.ColStr
		keys               = new(proto.ColStr).Array()
		lastDay            proto.ColInt32
		all, retained      = catalog{}, s.between(s.Horizon, schema.QueryLimit)
	)
	if err := s.await(ctx, retained); err != nil {
		return nil, err
	}
	return all, storage.EachRow(ctx, s.ClickHouse, retained.Catalog(name), func(i int) error {
		if s.only != nil && !s.only[schema.MetricID(id[i])] {
			return nil
		}
		m := &metric{
			id: schema.MetricID(id[i]), kind: schema.MetricType(kind[i]), name: names.Row(i), description: description.Row(i),
			keys: keys.Row(i), lastDay: schema.Day(lastDay[i]),
		}
		all[m.id] = m
		return s.Turn.Memory(int64(metricBytes + 2*(len(m.name)+len(m.description)) + keyBytes*len(m.keys)))
	}, &id, &kind, &names, &description, keys, &lastDay)
}

// byLastDay divides the metrics. A statement that named several days would read all the metrics in each.
func (c catalog) byLastDay() map[schema.Day][]schema.MetricID {
	days := map[schema.Day][]schema.MetricID{}
	for id, m := range c {
		days[m.lastDay] = append(days[m.lastDay], id)
	}
	return days
}

// addResourceKeys adds those that some metrics' resources have within a time.
func (s *Store) addResourceKeys(ctx context.Context, all catalog, ids []schema.MetricID, within plan.Scan) error {
	var id proto.ColUInt64
	keys := new(proto.ColStr).Array()
	return storage.EachRow(ctx, s.ClickHouse, within.ResourceKeys(ids), func(i int) error {
		m := all[schema.MetricID(id[i])]
		m.keys = append(m.keys, keys.Row(i)...)
		return s.Turn.Memory(int64(keyBytes * keys.RowLen(i)))
	}, &id, keys)
}

// findLastPoints also drops the metrics that have none within retention.
func (s *Store) findLastPoints(ctx context.Context, all catalog, names []string) error {
	find := s.searchLastPoints
	if s.Project.Side() != schema.Main {
		find = s.findLastRawPoints
	}
	err := find(ctx, all, names)
	maps.DeleteFunc(all, func(_ schema.MetricID, m *metric) bool { return m.last == 0 || m.last < s.Horizon })
	return err
}

func (s *Store) searchLastPoints(ctx context.Context, all catalog, names []string) error {
	if err := s.findHotPoints(ctx, all, names); err != nil && !errors.Is(err, hot.ErrMoved) {
		return err
	}
	byDay, lastDay := all.byLastDay(), s.Horizon.Hour().Day()
	for day := range byDay {
		lastDay = max(lastDay, day)
	}
	var sought []schema.MetricID
	// A metric is sought on earlier days too, since a flush may have brought its day and not yet its points.
	for day := lastDay; day >= s.Horizon.Hour().Day(); day-- {
		sought = append(sought, byDay[day]...)
		whole := s.days(day, day)
		spans := []plan.Scan{whole}
		// Most metrics are live, so most of today need not be read.
		if recent := schema.UnixMilli(s.Now.UnixMilli()).Hour() - 1; whole.From < recent.Start() && recent.Start() < whole.To {
			spans = []plan.Scan{s.between(recent.Start(), whole.To), s.between(whole.From, recent.Start()-1)}
		}
		for _, span := range spans {
			sought = slices.DeleteFunc(sought, func(id schema.MetricID) bool { return all[id].last != 0 })
			if err := s.findStoredPoints(ctx, all, sought, span); err != nil {
				return err
			}
		}
	}
	return nil
}

// findHotPoints spares ClickHouse the last hour of every live series.
func (s *Store) findHotPoints(ctx context.Context, all catalog, names []string) error {
	if s.Hot == nil {
		return nil
	}
	view := s.Hot.View(s.Project, s.Hot.Since(s.Project), hot.Never)
	metrics, err := view.Metrics(ctx, names)
	if err != nil {
		return err
	}
	found, err := view.LastPoints(ctx, metrics)
	for id, last := range found {
		if m := all[id]; m != nil {
			m.last = last
		}
	}
	return err
}

func (s *Store) findStoredPoints(ctx context.Context, all catalog, ids []schema.MetricID, within plan.Scan) error {
	byTable := map[string][]schema.MetricID{}
	for _, id := range ids {
		table := plan.TableOf(all[id].kind)
		if s.Project.Side().IsStaged() {
			table = schema.StagingTableOf(table)
		}
		byTable[table] = append(byTable[table], id)
	}
	for table, ids := range byTable {
		var id proto.ColUInt64
		var last proto.ColInt64
		err := s.each(ctx, within.LastPoints(table, ids), func(i int) { all[schema.MetricID(id[i])].last = schema.UnixMilli(last[i]) }, &id, &last)
		if err != nil {
			return err
		}
	}
	return nil
}

// merged returns the metrics as GitLab tells them apart, which is by name and type and not by
// unit. They are in order of name, and then the latest first: GitLab opens the first of a name.
func (c catalog) merged() (merged []*metric) {
	ofName := 0
	for _, m := range slices.SortedFunc(maps.Values(c), func(a, b *metric) int {
		return cmp.Or(strings.Compare(a.name, b.name), cmp.Compare(b.last, a.last), cmp.Compare(a.id, b.id))
	}) {
		if len(merged) > 0 && merged[len(merged)-1].name != m.name {
			ofName = len(merged)
		}
		at := slices.IndexFunc(merged[ofName:], func(other *metric) bool { return other.kind.String() == m.kind.String() })
		if at < 0 {
			at, merged = len(merged)-ofName, append(merged, m)
		}
		into := merged[ofName+at]
		into.keys, into.traced, into.description = union(into.keys, m.keys), max(into.traced, m.traced), cmp.Or(into.description, m.description)
	}
	return merged
}

// union is sorted, and never nil.
func union(lists ...[]string) []string {
	all := append([]string{}, slices.Concat(lists...)...)
	slices.Sort(all)
	return slices.Compact(all)
}
