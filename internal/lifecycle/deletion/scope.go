package deletion

import (
	"context"
	"fmt"
	"strings"

	"github.com/ClickHouse/ch-go/proto"

	"gitlab.com/gaugehouse/gaugehouse/internal/storage"
	"gitlab.com/gaugehouse/gaugehouse/schema"
)

const seriesKey = "metric_id, resource_id, attributes_id"

var pointTables = [...]string{schema.PointsTable, schema.DistributionsTable}

var settings = map[string]string{
	"max_threads": "1", "async_insert": "0", "insert_deduplicate": "0", "max_partitions_per_insert_block": "0",
	"mutations_sync": "2", "lightweight_deletes_sync": "2", "allow_nondeterministic_mutations": "1", "max_partition_size_to_drop": "0",
}

// scope runs the statements of one delete, whose text may use the names that it defines.
type scope struct {
	*tombstone
	db       *storage.Client
	from, to schema.UnixMilli
	names    *strings.Replacer
	tables   []storage.Block
}

// scopeOf takes the chosen series from a block, if one is given, and otherwise from deleted_series.
func (d *Deleter) scopeOf(t *tombstone, chosen ...storage.Block) *scope {
	s := &scope{tombstone: t, db: d.ClickHouse, tables: chosen}
	s.from, s.to = t.span()
	source := fmt.Sprintf("deleted_series WHERE deletion = %d", t.ID)
	if len(chosen) > 0 {
		source = chosen[0].Table
	}
	in := func(columns ...string) string {
		conditions := []string{"project = {project:String}"}
		for i := 0; i < len(columns) && !t.isEverySeries(); i++ {
			conditions = append(conditions, fmt.Sprintf("(%s) IN (SELECT %[1]s FROM %s)", columns[i], source))
		}
		return strings.Join(conditions, " AND ")
	}
	s.names = strings.NewReplacer(
		"$ours", in(), "$ofSeries", in("metric_id", "resource_id", seriesKey), "$ofMetrics", in("metric_id"), "$ofResources", in("resource_id"),
		"$key", seriesKey, "$older", fmt.Sprint("generation < ", t.Generation), "$generation", fmt.Sprint(t.Generation),
		"$inDays", fmt.Sprintf("day BETWEEN %d AND %d", s.from.Hour().Day(), s.to.Hour().Day()),
		"$inHours", fmt.Sprintf("hour BETWEEN %d AND %d", s.from.Hour(), s.to.Hour()),
		"$inRange", fmt.Sprintf("BETWEEN %d AND %d", s.from, s.to),
		"$hourStart", fmt.Sprintf("(toInt64(hour) * %d)", schema.MillisPerHour),
		"$day", fmt.Sprintf("toInt32(floor(hour / %d))", schema.HoursPerDay))
	return s
}

func (s *scope) statement(sql string) storage.Statement {
	return storage.Statement{SQL: s.names.Replace(sql), Parameters: map[string]any{"project": s.Project}, Tables: s.tables, Settings: settings}
}

func (s *scope) run(ctx context.Context, format string, arguments ...any) error {
	return s.db.Run(ctx, s.statement(fmt.Sprintf(format, arguments...)), nil, nil)
}

func (s *scope) each(ctx context.Context, sql string, onRow func(i int) error, columns ...proto.ColResult) error {
	return storage.EachRow(ctx, s.db, s.statement(sql), onRow, columns...)
}

func (s *scope) days(ctx context.Context, sql string) (days []schema.Day, err error) {
	var day proto.ColInt32
	err = s.each(ctx, sql, func(i int) error {
		days = append(days, schema.Day(day[i]))
		return nil
	}, &day)
	return days, err
}

// drop hides the rows of earlier generations that meet a condition. It touches only the partitions that have some.
func (s *scope) drop(ctx context.Context, table, condition string) error {
	days, err := s.days(ctx, fmt.Sprintf("SELECT DISTINCT toInt32(CAST(_partition_id AS String)) FROM %s WHERE $older AND %s", table, condition))
	for i := 0; err == nil && i < len(days); i++ {
		err = s.run(ctx, "DELETE FROM %s IN PARTITION ID '%d' WHERE $older AND %s", table, days[i], condition)
	}
	if err != nil {
		return fmt.Errorf("delete from %s: %w", table, err)
	}
	return nil
}

// cut returns the hours that have a part of the range, and a part outside it.
func (s *scope) cut() schema.Hours {
	return schema.HoursBetween(s.from, s.to).Within(schema.HoursBetween(s.from-1, s.from-1).Union(schema.HoursBetween(s.to+1, s.to+1)))
}

// keyColumns receive or send seriesKey.
type keyColumns struct {
	metric               proto.ColUInt64
	resource, attributes proto.ColUInt128
}

func (k *keyColumns) results(more ...proto.ColResult) []proto.ColResult {
	return append([]proto.ColResult{&k.metric, &k.resource, &k.attributes}, more...)
}

func (k *keyColumns) row(i int) schema.SeriesID {
	return storage.SeriesID(k.metric[i], k.resource[i], k.attributes[i])
}

func (k *keyColumns) append(id schema.SeriesID) {
	k.metric.Append(uint64(id.Metric))
	k.resource.Append(storage.UInt128(id.Resource))
	k.attributes.Append(storage.UInt128(id.Attributes))
}

func (k *keyColumns) block(table string) storage.Block {
	return storage.Block{Table: table, Columns: proto.Input{
		{Name: "metric_id", Data: &k.metric}, {Name: "resource_id", Data: &k.resource}, {Name: "attributes_id", Data: &k.attributes},
	}}
}
