package plan

import (
	"fmt"

	"github.com/ClickHouse/ch-go/proto"

	"gitlab.com/gaugehouse/gaugehouse/internal/storage"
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

// Metrics yields metric_id, type, name, prometheus_name, unit and verbatim.
func (s Scan) Metrics() storage.Statement {
	b := newBuilder(s.Project)
	return b.statement("SELECT metric_id, type, name, prometheus_name, unit, verbatim FROM metrics PREWHERE " + s.inDays(b))
}

// Series yields metric_id, resource_id, attributes_id and traits, once for each series.
func (s Scan) Series(metrics []schema.MetricID) storage.Statement {
	b := newBuilder(s.Project)
	return b.statement(fmt.Sprintf("SELECT %[1]s, groupBitOr(traits) FROM series PREWHERE %[2]s GROUP BY %[1]s",
		seriesKey, and(s.inDays(b), b.metricIn(metrics))))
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

const keysAndValues = "CAST(mapKeys(attributes) AS Array(String)), mapValues(attributes)"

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
		keysAndValues, s.inDays(b)), idTable(ids))
}

// PointSets does the same for attributes of the metrics' points.
func (s Scan) PointSets(metrics []schema.MetricID, ids []schema.SetID) storage.Statement {
	b := newBuilder(s.Project)
	return b.statement(fmt.Sprintf("SELECT attributes_id, %s FROM series PREWHERE %s AND attributes_id IN ids LIMIT 1 BY attributes_id",
		keysAndValues, and(s.inDays(b), b.metricIn(metrics))), idTable(ids))
}

// Presence yields resource_id, and the first and last millisecond at which it
// reported, for each hour of some resources.
func (s Scan) Presence(table string, resources []schema.SetID) storage.Statement {
	b := newBuilder(s.Project)
	return b.statement(fmt.Sprintf(`SELECT resource_id, toInt64(hour) * %[1]d + min(arrayMin(times)), toInt64(hour) * %[1]d + max(arrayMax(times))
FROM %[2]s PREWHERE %[3]s AND resource_id IN ids AND bitAnd(flags, %[4]d) = 0 GROUP BY resource_id, hour`,
		schema.MillisPerHour, table, s.inHours(b), schema.Stale), idTable(resources))
}

// ofSeries reads rows of some series, each with the column place, which is its series' index.
func (s Scan) ofSeries(columns, table string, series []*Series, rest string) storage.Statement {
	var selected selection
	var place proto.ColUInt32
	for i, one := range series {
		selected.add(one)
		place.Append(uint32(i))
	}
	b := newBuilder(s.Project)
	return b.statement(fmt.Sprintf("SELECT %s FROM %s JOIN selected USING (%s) PREWHERE %s %s",
		columns, table, seriesKey, and(s.inHours(b), b.metricIn(selected.metrics), inResources), rest),
		selected.resourcesTable(), selected.table("selected", proto.InputColumn{Name: "place", Data: &place}))
}

// Bounds yields each place, flags and bounds that some distributions have.
func (s Scan) Bounds(series []*Series) storage.Statement {
	return s.ofSeries("DISTINCT place, flags, bounds", schema.DistributionsTable, series, "")
}

// Exemplars yields place, time, form, value, trace_id, span_id, keys and values, with no twins.
func (s Scan) Exemplars(series []*Series) storage.Statement {
	return s.ofSeries("DISTINCT place, time, form, value, trace_id, span_id, "+keysAndValues, schema.ExemplarsTable, series,
		fmt.Sprintf("AND intDiv(time, %d) BETWEEN %s AND %s", schema.NanosPerMilli, integer(s.From), integer(s.To)))
}

// Column is a column of a table, and what receives it.
type Column struct {
	Name string
	Data proto.ColResult
}

// Rows yields place and some columns of the rows whose flags are as wanted in the bits of the mask.
func (s Scan) Rows(table string, columns []Column, series []*Series, mask, wanted schema.Flags) storage.Statement {
	names := []string{"place"}
	for _, column := range columns {
		// The cast takes SimpleAggregateFunction off the type.
		names = append(names, fmt.Sprintf("CAST(%s AS %s)", column.Name, column.Data.Type()))
	}
	return s.ofSeries(list(names...), table, series, fmt.Sprintf("AND bitAnd(flags, %d) = %d", mask, wanted))
}
