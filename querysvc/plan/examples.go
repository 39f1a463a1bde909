package plan

import (
	"fmt"

	"github.com/ClickHouse/ch-go/proto"

	"gitlab.com/gaugehouse/gaugehouse/internal/storage"
	"gitlab.com/gaugehouse/gaugehouse/schema"
)

// Keys yields each key that a resource, or a point of some metrics, has.
func (s Scan) Keys(metrics []schema.MetricID) storage.Statement {
	b := newBuilder(s.Project)
	return b.statement(fmt.Sprintf(`SELECT DISTINCT arrayJoin(keys) FROM (SELECT keys FROM metrics PREWHERE %s AND %s
UNION ALL SELECT DISTINCT CAST(mapKeys(attributes) AS Array(String)) FROM resources PREWHERE %[1]s)`, s.inDays(b), inMetrics), metricsTable(metrics))
}

// likeness is equal for the sets that have the same keys, and the same values of those in keysTable.
const likeness = "sipHash128(mapKeys(attributes), arrayFilter((v, k) -> k IN compared_keys, mapValues(attributes), CAST(mapKeys(attributes) AS Array(String))))"

func keysTable(keys []string) storage.Block {
	var column proto.ColStr
	column.AppendArr(keys)
	return storage.Block{Table: "compared_keys", Columns: proto.Input{{Name: "key", Data: &column}}}
}

// OneOfEach yields metric_id, resource_id and attributes_id of one series of each metric.
func (s Scan) OneOfEach(metrics []schema.MetricID) storage.Statement {
	b := newBuilder(s.Project)
	return b.statement("SELECT "+seriesKey+" FROM series PREWHERE "+and(s.inDays(b), inMetrics)+" LIMIT 1 BY metric_id", metricsTable(metrics))
}

// Examples yields the same of one among the series that are alike: their metrics have the same
// class, and each of their two sets has the same keys, and the same values of some of those.
func (s Scan) Examples(metrics []schema.MetricID, classes []uint64, keys []string) storage.Statement {
	b := newBuilder(s.Project)
	classed := metricsTable(metrics)
	classed.Table, classed.Columns = "classes", append(classed.Columns, proto.InputColumn{Name: "class", Data: new(proto.ColUInt64(classes))})
	return b.statement(fmt.Sprintf(`SELECT %s FROM (SELECT %[1]s, %s AS of_own FROM series PREWHERE %s AND %s) AS s
JOIN (SELECT resource_id, %[2]s AS of_resource FROM resources PREWHERE %[3]s LIMIT 1 BY resource_id) AS r USING resource_id
JOIN classes USING metric_id LIMIT 1 BY class, of_resource, of_own`, seriesKey, likeness, s.inDays(b), inMetrics), metricsTable(metrics), classed, keysTable(keys))
}

// ExampleResources yields resource_id of one among the resources that are alike in that way.
func (s Scan) ExampleResources(keys []string) storage.Statement {
	b := newBuilder(s.Project)
	return b.statement("SELECT resource_id FROM resources PREWHERE "+s.inDays(b)+" LIMIT 1 BY "+likeness, keysTable(keys))
}

// SeriesOfResources yields metric_id, resource_id and attributes_id of each series that some resources have of some metrics.
func (s Scan) SeriesOfResources(metrics []schema.MetricID, resources []schema.SetID) storage.Statement {
	b := newBuilder(s.Project)
	return b.statement("SELECT DISTINCT "+seriesKey+" FROM series PREWHERE "+and(s.inDays(b), inMetrics, "resource_id IN ids"), metricsTable(metrics), idTable(resources))
}

// AllSeries does the same for all resources.
func (s Scan) AllSeries(metrics []schema.MetricID) storage.Statement {
	b := newBuilder(s.Project)
	return b.statement("SELECT DISTINCT "+seriesKey+" FROM series PREWHERE "+and(s.inDays(b), inMetrics), metricsTable(metrics))
}

// AggregatePoints yields each day, and how many points some metrics' aggregates have of it in a table, whatever their revisions.
func (s Scan) AggregatePoints(table string, metrics []schema.MetricID) storage.Statement {
	b := newBuilder(s.Project)
	return b.statement(fmt.Sprintf(`SELECT toInt32(floor(hour / %d)) AS of_day, sum(n) FROM (SELECT hour, arrayUniq(groupArrayArray(times)) AS n FROM %s PREWHERE %s
GROUP BY project, metric_id, hour, resource_id, attributes_id) GROUP BY of_day SETTINGS optimize_aggregation_in_order = 1`,
		schema.HoursPerDay, table, and(s.inHours(b), inMetrics)), metricsTable(metrics))
}

// AnyExemplar yields a row if some metrics have one in the scan's hours.
func (s Scan) AnyExemplar(metrics []schema.MetricID) storage.Statement {
	b := newBuilder(s.Project)
	return b.statement("SELECT form FROM exemplars PREWHERE " + and(s.inHours(b), b.metricIn(metrics)) + " LIMIT 1")
}
