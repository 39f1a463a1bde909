package plan

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/ClickHouse/ch-go/proto"

	"gitlab.com/gaugehouse/gaugehouse/internal/index"
	"gitlab.com/gaugehouse/gaugehouse/internal/storage"
	"gitlab.com/gaugehouse/gaugehouse/internal/storage/stored"
	"gitlab.com/gaugehouse/gaugehouse/schema"
)

// Scan plans the statements that hand stored rows to an evaluator in Go. They
// go by whole days and hours, and so may yield more than [From, To].
type Scan struct {
	Project  schema.Project
	From, To schema.UnixMilli
}

// Days returns the first and the last day.
func (s Scan) Days() [2]schema.Day { return [2]schema.Day{s.From.Hour().Day(), s.To.Hour().Day()} }

func (s Scan) inDays(b *builder) string {
	return and(b.ofProject, between("day", s.Days()[0], s.Days()[1]))
}

func (s Scan) inHours(b *builder) string {
	return and(b.ofProject, between("hour", s.From.Hour(), s.To.Hour()))
}

// Metrics yields what stored.Metrics receives, at least once for each metric that has one of
// some names, or for all if there are none.
func (s Scan) Metrics(names []string) storage.Statement {
	b := newBuilder(s.Project)
	conditions := s.inDays(b)
	// Past a few names, reading them all is as quick.
	if len(names) > 0 && len(names) <= 16 {
		bound := make([]string, len(names))
		for i, name := range names {
			bound[i] = b.text(name)
		}
		conditions += fmt.Sprintf(" AND hasAny([name, prometheus_name], [%s])", list(bound...))
	}
	return b.statement(s.selectOnce() + stored.MetricsSQL + " FROM metrics PREWHERE " + conditions)
}

// selectOnce drops the repeats of several days. Those within one are few.
func (s Scan) selectOnce() string {
	if days := s.Days(); days[0] != days[1] {
		return "SELECT DISTINCT "
	}
	return "SELECT "
}

// Series yields metric_id, resource_id and attributes_id, at least once for each series.
func (s Scan) Series(metrics []schema.MetricID, among Among) storage.Statement {
	b := newBuilder(s.Project)
	return b.statement(s.selectOnce() + seriesKey + " FROM series PREWHERE " + among.narrow(b, and(s.inDays(b), b.metricIn(metrics))))
}

// Among is the only resources whose series are wanted. Nil stands for all.
type Among []schema.SetID

func (a Among) narrow(b *builder, condition string) string {
	if a == nil {
		return condition
	} else if len(a) == 0 {
		return and(condition, "false")
	}
	b.tables = append(b.tables, idTable(a))
	return and(condition, "resource_id IN ids")
}

// Reporting yields each resource_id that has points of some metrics, at least once.
func (s Scan) Reporting(metrics map[schema.MetricID]schema.MetricType) storage.Statement {
	b, inTable := newBuilder(s.Project), map[string][]schema.MetricID{}
	for id, kind := range metrics {
		inTable[TableOf(kind)] = append(inTable[TableOf(kind)], id)
	}
	var reads []string
	for _, table := range slices.Sorted(maps.Keys(inTable)) {
		reads = append(reads, "SELECT DISTINCT resource_id FROM "+table+" PREWHERE "+and(s.inHours(b), b.metricIn(inTable[table])))
	}
	return b.statement(strings.Join(reads, " UNION ALL "))
}

// PointKeys yields each key that the attributes of some metrics' points have.
func (s Scan) PointKeys(metrics []schema.MetricID) storage.Statement {
	b := newBuilder(s.Project)
	return b.statement("SELECT DISTINCT arrayJoin(keys) FROM metrics PREWHERE " + and(s.inDays(b), b.metricIn(metrics)))
}

// Need is some values, of which a series' resource must have one or, with OnPoints, the series itself.
type Need struct {
	Values   []string
	OnPoints bool
}

// SeriesWith is Series for those that meet some needs.
func (s Scan) SeriesWith(metrics []schema.MetricID, needs []Need) storage.Statement {
	b := newBuilder(s.Project)
	conditions := []string{s.inDays(b), b.metricIn(metrics)}
	for _, need := range needs {
		bound := make([]string, len(need.Values))
		for i, value := range need.Values {
			bound[i] = b.text(value)
		}
		has := "hasAny(mapValues(attributes), [" + list(bound...) + "])"
		condition := "resource_id IN (SELECT resource_id FROM resources PREWHERE " + and(s.inDays(b), has) + ")"
		if need.OnPoints {
			condition = or(condition, has)
		}
		conditions = append(conditions, condition)
	}
	return b.statement(s.selectOnce() + seriesKey + " FROM series PREWHERE " + and(conditions...))
}

// AnyDeltas yields a row if a series of the metrics has deltas.
func (s Scan) AnyDeltas(metrics []schema.MetricID) storage.Statement {
	b := newBuilder(s.Project)
	return b.statement(fmt.Sprintf("SELECT traits FROM series PREWHERE %s AND bitAnd(traits, %d) != 0 LIMIT 1",
		and(s.inDays(b), b.metricIn(metrics)), schema.HasDeltas))
}

// Resources yields each resource_id once.
func (s Scan) Resources() storage.Statement {
	b := newBuilder(s.Project)
	return b.statement("SELECT DISTINCT resource_id FROM resources PREWHERE " + s.inDays(b))
}

func idTable(ids []schema.SetID) storage.Block {
	var column proto.ColUInt128
	for _, id := range ids {
		column.Append(storage.UInt128(id))
	}
	return storage.Block{Table: "ids", Columns: proto.Input{{Name: "id", Data: &column}}}
}

// ResourceSets yields the id, keys and values of some resources' attributes.
func (s Scan) ResourceSets(ids []schema.SetID) storage.Statement {
	b := newBuilder(s.Project)
	return b.statement(fmt.Sprintf("SELECT resource_id, %s FROM resources PREWHERE %s AND resource_id IN ids LIMIT 1 BY resource_id",
		stored.AttributesSQL, s.inDays(b)), idTable(ids))
}

// PointSets does the same for attributes of the metrics' points.
func (s Scan) PointSets(metrics []schema.MetricID, ids []schema.SetID) storage.Statement {
	b := newBuilder(s.Project)
	return b.statement(fmt.Sprintf("SELECT attributes_id, %s FROM series PREWHERE %s AND attributes_id IN ids LIMIT 1 BY attributes_id",
		stored.AttributesSQL, and(s.inDays(b), b.metricIn(metrics))), idTable(ids))
}

// Presence yields resource_id, and the first and last millisecond at which it
// reported, for each hour of some resources.
func (s Scan) Presence(resources []schema.SetID) storage.Statement {
	b := newBuilder(s.Project)
	rowsOf := func(table string) string {
		return fmt.Sprintf("SELECT resource_id, hour, arrayMin(times) AS first, arrayMax(times) AS last FROM %s PREWHERE %s AND resource_id IN ids AND bitAnd(flags, %d) = 0",
			table, s.inHours(b), schema.Stale)
	}
	return b.statement(fmt.Sprintf("SELECT resource_id, toInt64(hour) * %[1]d + min(first), toInt64(hour) * %[1]d + max(last) FROM (%s UNION ALL %s) GROUP BY resource_id, hour",
		schema.MillisPerHour, rowsOf(schema.PointsTable), rowsOf(schema.DistributionsTable)), idTable(resources))
}

// PresentDays yields resource_id, day and the earliest millisecond, for each day on which some resources reported.
func (s Scan) PresentDays(resources []schema.SetID) storage.Statement {
	b := newBuilder(s.Project)
	return b.statement(fmt.Sprintf("SELECT resource_id, day, toInt64(min(earliest)) FROM resources PREWHERE %s AND resource_id IN ids GROUP BY resource_id, day",
		s.inDays(b)), idTable(resources))
}

// Earliest yields resource_id and its first millisecond on the scan's days, for those of some resources that have one.
func (s Scan) Earliest(resources []schema.SetID) storage.Statement {
	b := newBuilder(s.Project)
	return b.statement("SELECT resource_id, min(earliest) FROM resources PREWHERE "+s.inDays(b)+" AND resource_id IN ids GROUP BY resource_id", idTable(resources))
}

// ofSeries reads rows of some series, each with the column place, which is its series' index. It passes over nil ones.
func (s Scan) ofSeries(columns, table string, series []*index.Series, rest string) storage.Statement {
	var selected selection
	for i, one := range series {
		if one != nil {
			selected.add(i, one.ID())
		}
	}
	b := newBuilder(s.Project)
	return selected.read(b, columns, table, s.inHours(b)+" "+rest)
}

// Bounds yields each place, flags and bounds that some distributions have.
func (s Scan) Bounds(series []*index.Series) storage.Statement {
	return s.ofSeries("DISTINCT place, flags, bounds", schema.DistributionsTable, series, "")
}

// Exemplars yields place, time, form, value, trace_id, span_id, keys and values, with no twins.
func (s Scan) Exemplars(series []*index.Series) storage.Statement {
	return s.ofSeries("DISTINCT place, time, form, value, trace_id, span_id, "+stored.AttributesSQL, schema.ExemplarsTable, series, "AND "+s.inTime())
}

func (s Scan) inTime() string {
	return fmt.Sprintf("intDiv(time, %d) BETWEEN %s AND %s", schema.NanosPerMilli, integer(s.From), integer(s.To))
}
