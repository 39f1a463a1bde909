package deletion

import (
	"context"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/ClickHouse/ch-go/proto"

	"gitlab.com/gaugehouse/gaugehouse/internal/sidename"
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
	// sides are those whose rows it takes, stored has their keys, and side is the first of those.
	sides  []schema.Side
	stored []schema.Project
	side   schema.Project
	// source has the chosen series.
	source string
	names  *strings.Replacer
	tables []storage.Block
	// isLocal runs its statements on each shard by itself.
	isLocal bool
}

// scopeOf is on the main store. It takes the chosen series from a block, if one is given, and otherwise from deleted_series.
func (d *Deleter) scopeOf(t *tombstone, chosen ...storage.Block) *scope {
	s := &scope{tombstone: t, db: d.ClickHouse, tables: chosen, source: fmt.Sprintf("deleted_series WHERE deletion = %d", t.ID)}
	if s.from, s.to = t.span(); len(chosen) > 0 {
		s.source = chosen[0].Table
	}
	return s.on(schema.Main)
}

// with returns a copy whose statements may read one more table.
func (s *scope) with(table storage.Block) *scope {
	other := *s
	other.tables = append(slices.Clip(s.tables), table)
	return &other
}

// onEachShard returns a copy for statements that change stored rows, or read system tables.
func (s *scope) onEachShard() *scope {
	other := *s
	other.isLocal = true
	return &other
}

// ofAnyGeneration returns a copy to which every row is older.
func (s *scope) ofAnyGeneration() *scope {
	other, t := *s, *s.tombstone
	other.tombstone, t.Generation = &t, math.MaxUint32
	return other.on(s.sides...)
}

// on returns a copy for some of the project's sides.
func (s *scope) on(sides ...schema.Side) *scope {
	other, t := *s, s.tombstone
	s = &other
	s.sides, s.stored, s.side = sides, nil, t.Project.At(sides[0])
	var keys []string
	for _, side := range sides {
		s.stored, keys = append(s.stored, t.Project.At(side)), append(keys, storage.Literal(t.Project.At(side).String()))
	}
	in := func(columns ...string) string {
		conditions := []string{"project IN (" + strings.Join(keys, ", ") + ")"}
		for i := 0; i < len(columns) && !t.isEverySeries(); i++ {
			conditions = append(conditions, fmt.Sprintf("(%s) IN (SELECT %[1]s FROM %s)", columns[i], s.source))
		}
		return strings.Join(conditions, " AND ")
	}
	s.names = strings.NewReplacer(
		"$ours", in(), "$ofSeries", in("metric_id", "resource_id", seriesKey), "$ofMetrics", in("metric_id"), "$ofResources", in("resource_id"),
		"$key", seriesKey, "$older", fmt.Sprintf("(generation < %d)", t.Generation), "$generation", fmt.Sprint(t.Generation),
		"$inDays", fmt.Sprintf("day BETWEEN %d AND %d", s.from.Hour().Day(), s.to.Hour().Day()),
		"$inHours", fmt.Sprintf("hour BETWEEN %d AND %d", s.from.Hour(), s.to.Hour()),
		"$inRange", fmt.Sprintf("BETWEEN %d AND %d", s.from, s.to),
		"$hourStart", fmt.Sprintf("(toInt64(hour) * %d)", schema.MillisPerHour),
		"$day", fmt.Sprintf("toInt32(floor(hour / %d))", schema.HoursPerDay))
	return s
}

// eachSide is for statements that must not mix sides. Rows are dropped from all at once, as each drop rewrites a mask.
func (s *scope) eachSide(do func(*scope) error) (err error) {
	for i := 0; err == nil && i < len(s.sides); i++ {
		err = do(s.on(s.sides[i]))
	}
	return err
}

func (s *scope) statement(sql string) storage.Statement {
	return storage.Statement{SQL: s.names.Replace(sql), Parameters: map[string]any{"project": s.Project}, Tables: s.tables, Settings: settings, EachShard: s.isLocal}
}

func (s *scope) run(ctx context.Context, format string, arguments ...any) error {
	return sidename.InError(s.db.Run(ctx, s.statement(fmt.Sprintf(format, arguments...)), nil, nil))
}

// mutate gives the table to the format as its first argument.
func (s *scope) mutate(ctx context.Context, table, format string, arguments ...any) error {
	if err := storage.CheckRoom(ctx, s.db, table); err != nil {
		return err
	}
	return s.onEachShard().run(ctx, format, append([]any{table}, arguments...)...)
}

func (s *scope) each(ctx context.Context, sql string, onRow func(i int) error, columns ...proto.ColResult) error {
	return sidename.InError(storage.EachRow(ctx, s.db, s.statement(sql), onRow, columns...))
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
	var id proto.ColStr
	var partitions []string
	s = s.onEachShard()
	err := s.each(ctx, fmt.Sprintf("SELECT DISTINCT CAST(_partition_id AS String) FROM %s WHERE $older AND %s", table, condition), func(i int) error {
		partitions = append(partitions, id.Row(i))
		return nil
	}, &id)
	slices.Sort(partitions)
	partitions = slices.Compact(partitions)
	for i := 0; err == nil && i < len(partitions); i++ {
		err = s.mutate(ctx, table, "DELETE FROM %s IN PARTITION ID %s WHERE $older AND %s", storage.Literal(partitions[i]), condition)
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

// cutDays does the same for days. Only those can have points left that are of an earlier write.
func (s *scope) cutDays() []schema.Day {
	return slices.DeleteFunc(slices.Compact([]schema.Day{s.from.Hour().Day(), s.to.Hour().Day()}), func(day schema.Day) bool {
		return day != (s.from-1).Hour().Day() && day != (s.to+1).Hour().Day()
	})
}

// list adds some series to deleted_series.
func (s *scope) list(ctx context.Context, id ID, keys *keyColumns) error {
	block, ids := keys.block(schema.DeletedSeriesTable), proto.ColUInt64(slices.Repeat([]uint64{uint64(id)}, len(keys.metric)))
	block.Columns = append(block.Columns, proto.InputColumn{Name: "deletion", Data: &ids})
	// A series may lie on any shard. One that is added later gets no row of an earlier generation.
	block.EachShard = true
	return s.db.Insert(ctx, block)
}

func (s *scope) listed(ctx context.Context, id ID) (map[schema.SeriesID]bool, error) {
	var key keyColumns
	all := map[schema.SeriesID]bool{}
	return all, s.each(ctx, fmt.Sprintf("SELECT $key FROM deleted_series WHERE deletion = %d", id), func(i int) error {
		all[key.row(i)] = true
		return nil
	}, key.results()...)
}

func (s *scope) unlist(ctx context.Context, id ID) error {
	return s.onEachShard().run(ctx, "ALTER TABLE deleted_series DROP PARTITION %d", id)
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
