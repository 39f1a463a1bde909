package pushdown

import (
	"encoding/binary"
	"fmt"
	"maps"
	"math"
	"strings"

	"github.com/ClickHouse/ch-go/proto"

	"gitlab.com/gaugehouse/gaugehouse/internal/eval"
	"gitlab.com/gaugehouse/gaugehouse/internal/lake/reach"
	"gitlab.com/gaugehouse/gaugehouse/internal/storage"
	"gitlab.com/gaugehouse/gaugehouse/schema"
)

// batch is some series of one metric, in the order of their ids. Its statement holds no text of a user's: labels stay in Go.
type batch struct {
	*Query
	// places are those in the query's series, and targets has the series or the group that each counts towards.
	places  []int
	targets []uint32
	// by is nil unless series are folded into groups.
	by *aggregation
	// files is nil if the lake has none.
	files *reach.Table
}

// columns receive a statement's rows, each of which is one target at one step.
type columns struct {
	target, step proto.ColUInt32
	// count is of the series that have a value, and rated of those whose value is not only from deltas.
	count, rated, points proto.ColUInt64
	value, size          proto.ColFloat64
	doubted              proto.ColUInt8
}

func (c *columns) results() []proto.ColResult {
	return []proto.ColResult{&c.target, &c.step, &c.count, &c.rated, &c.points, &c.value, &c.size, &c.doubted}
}

func (b batch) metric() schema.MetricID { return b.Series[b.places[0]].Metric }

// keepsDeltasApart says that a series' deltas are a row of their own until its windows have values.
func (b batch) keepsDeltasApart() bool {
	return b.HasDeltas && eval.RangeFunctions[b.Function].SumsDeltas
}

// statement goes from points to series, to windows, and to targets.
func (b batch) statement() storage.Statement {
	s := storage.Statement{
		SQL: b.folded(b.windows(b.series(b.points()))), Tables: b.tables(), Parameters: map[string]any{},
		Settings: map[string]string{
			// Batches run side by side.
			"max_threads": "1", "max_parsing_threads": "1",
			// A row becomes one for each step.
			"max_block_size": "8192",
			// These cost more than they save.
			"compile_expressions": "0", "compile_aggregate_expressions": "0", "enable_join_runtime_filters": "0",
		},
	}
	for i, shown := range b.Project.Shown() {
		s.Parameters[fmt.Sprint("project", i)] = shown.String()
	}
	if b.files != nil {
		maps.Copy(s.Settings, b.files.Settings)
	}
	return s
}

// idBytes returns an id as the lake has it.
func idBytes(id schema.SetID) (bytes [16]byte) {
	binary.BigEndian.PutUint64(bytes[:], id.High)
	binary.BigEndian.PutUint64(bytes[8:], id.Low)
	return bytes
}

func (b batch) tables() []storage.Block {
	var resources, sets proto.ColFixedStr16
	var targets, numbers proto.ColUInt32
	for i, place := range b.places {
		resources, sets = append(resources, idBytes(b.Series[place].Resource)), append(sets, idBytes(b.Series[place].Attributes))
		targets, numbers = append(targets, b.targets[i]), append(numbers, uint32(i))
	}
	return []storage.Block{{Table: "selected", Columns: proto.Input{
		{Name: "resource", Data: &resources}, {Name: "own", Data: &sets}, {Name: "series", Data: &numbers}, {Name: "target", Data: &targets},
	}}}
}

// points has a row for each, with twins and in no order. Its time t counts from the start of the first window.
// rank and fine settle which of a millisecond's points count. fine is negative unless the point is a delta.
func (b batch) points() string {
	sources := []string{b.fromTable(schema.PointsTable), b.fromTable(schema.StagedPointsTable)}
	if b.files != nil {
		sources = append([]string{b.fromLake()}, sources...)
	}
	timeType, kept := "Int32", fmt.Sprintf("milli BETWEEN %d AND %d", b.From, b.To)
	if b.Windows.To()-b.Windows.From() > math.MaxInt32 {
		timeType = "Int64"
	}
	if b.Function != Selector {
		kept += " AND NOT stale"
	}
	if !b.HasDeltas { // Any that came since the query began would be misread.
		kept += fmt.Sprintf(" AND (stale OR bitAnd(flags, %d) = 0)", schema.Delta)
	}
	return fmt.Sprintf(`WITH bitAnd(flags, %d) != 0 OR %s AS stale
SELECT resource, own, to%s(milli - (%d)) AS t, if(stale, %s, number) AS v, if(stale, toInt64(%d), began) AS rank,
	toInt32(if(stale OR bitAnd(flags, %d) = 0, -1, nano * 256 + bitAnd(flags, %d))) AS fine
FROM (%s)
WHERE %s`, schema.Stale, isStale("number"), timeType, b.Windows.From(), staleMarker, int64(math.MinInt64),
		schema.Delta, schema.Float, strings.Join(sources, "\nUNION ALL\n"), kept)
}

func (b batch) fromTable(table string) string {
	var projects []string
	for i := range b.Project.Shown() {
		projects = append(projects, fmt.Sprintf("{project%d:String}", i))
	}
	return fmt.Sprintf(`SELECT reverse(reinterpretAsFixedString(resource_id)) AS resource, reverse(reinterpretAsFixedString(attributes_id)) AS own,
	toInt64(hour) * %d + ms AS milli, nano, flags, if(bitAnd(flags, %d), milli * %d + nano - span, start) AS began,
	if(form = %d, reinterpretAsFloat64(stored), toFloat64(stored) / toFloat64(intExp10(form))) AS number
FROM %s ARRAY JOIN times AS ms, values AS stored, arrayResize(nanos, length(times)) AS nano, arrayResize(spans, length(times)) AS span
WHERE project IN (%s) AND metric_id = %d AND hour BETWEEN %d AND %d
	AND resource_id IN (SELECT reinterpretAsUInt128(reverse(resource)) FROM selected)
	AND attributes_id IN (SELECT reinterpretAsUInt128(reverse(own)) FROM selected)`,
		schema.MillisPerHour, schema.Delta, schema.NanosPerMilli, schema.FloatBits, table, strings.Join(projects, ", "), b.metric(), b.From.Hour(), b.To.Hour())
}

// lakeColumns are read without their nulls, which then are 0.
const lakeColumns = "metric_id Int64, resource_id FixedString(16), attributes_id FixedString(16), time DateTime64(6), time_nanos Int32, " +
	"start_time DateTime64(6), start_time_nanos Int32, flags Int32, value Float64"

// fromLake bounds the sorted columns with constants, by which ClickHouse passes over row groups.
func (b batch) fromLake() string {
	bound := func(place int) string {
		return fmt.Sprintf("toFixedString(unhex('%x'), 16)", idBytes(b.Series[place].Resource))
	}
	// Counted from an earlier millisecond, the division rounds down also before 1970.
	micros := fmt.Sprintf("(toUnixTimestamp64Micro(time) - (%d))", b.From*1000)
	return fmt.Sprintf(`SELECT resource_id AS resource, attributes_id AS own, intDiv(%[1]s, 1000) + (%[2]d) AS milli,
	toInt32(%[1]s %% 1000 * 1000 + time_nanos) AS nano, toUInt8(flags) AS flags,
	toUnixTimestamp64Micro(start_time) * 1000 + start_time_nanos AS began, value AS number
FROM %[3]s
WHERE metric_id = %[4]d AND resource_id BETWEEN %[5]s AND %[6]s
	AND time >= fromUnixTimestamp64Milli(toInt64(%[2]d)) AND time < fromUnixTimestamp64Milli(toInt64(%[7]d))
	AND resource_id IN (SELECT resource FROM selected) AND attributes_id IN (SELECT own FROM selected)`,
		micros, b.From, b.files.Function(lakeColumns), int64(b.metric()), bound(b.places[0]), bound(b.places[len(b.places)-1]), b.To+1)
}

// settled has one value for each time, as promstore settles samples. Twins count once. A millisecond's deltas add up, and
// win over its other points. Of those, one with a value wins, then the latest start, and then the greatest value.
const settled = `arrayMap(same -> if(same[-1].2, arraySum(p -> if(p.2, p.5, 0.), arrayDistinct(same)), same[-1].5),
	arraySplit((p, time, earlier) -> time != earlier,
		arraySort(arrayMap((t, fine, rank, v) -> (t, fine >= 0, rank, NOT isNaN(v), v, fine), ts, fines, ranks, vs)), ordered, arrayShiftRight(ordered, 1)))`

// series has a row for each, with its times in order and their values.
func (b batch) series(points string) string {
	apart, keys, fines := "0", "resource, own", "arrayMap(t -> -1, ts)"
	if b.HasDeltas {
		fines = "groupArray(fine)"
	}
	if b.keepsDeltasApart() {
		apart, keys = "fine >= 0", keys+", apart"
	}
	return fmt.Sprintf(`WITH arraySort(ts) AS ordered
SELECT series, target, apart, length(ts) AS held, arrayCompact(ordered) AS times,
	multiIf(ts = times, vs, length(ts) = length(times), arraySort((v, t) -> t, vs, ts), %s) AS vals
FROM (
	SELECT resource, own, %s AS apart, groupArray(t) AS ts, groupArray(v) AS vs, groupArray(rank) AS ranks, %s AS fines
	FROM (%s)
	GROUP BY %s
) AS gathered
JOIN selected USING (resource, own)`, settled, apart, fines, points, keys)
}

// windows has a row for each series and step that has a value. The first step always has one, which counts the series' points.
func (b batch) windows(series string) string {
	f, grid := functions[b.Function], b.Windows
	if b.keepsDeltasApart() {
		f = f.withDeltas(b.Function == "rate")
	}
	// Windows are open on the left, so a sample on an edge belongs before it.
	through := func(firstEdge int64) string {
		return fmt.Sprintf("CAST(arrayCumSum(arrayReduce('countResample(0, %d, 1)', arrayMap(t -> greatest(intDiv(toInt64(t) + (%d), %d), 0), times))) AS Array(Int64))",
			grid.Windows, grid.Step-1-firstEdge, grid.Step)
	}
	lanes := []string{"arrayEnumerate(ends) AS place", "arrayMap((b, e) -> e - b, begins, ends) AS n"}
	terms := append([]string{
		"series, target, apart, held, n", "toUInt32(place - 1) AS step", fmt.Sprintf("toInt64(step) * %d AS since", grid.Step), fmt.Sprintf("toInt64(%d) AS span", grid.Interval),
	}, f.terms...)
	for _, l := range f.lanes {
		lanes, terms = append(lanes, l.source+" AS "+l.name), append(terms, l.name)
	}
	doubted := "0"
	if f.doubted != "" {
		doubted = "present AND (" + f.doubted + ")"
	}
	rows := fmt.Sprintf(`SELECT series, target, step, toUInt8(%s) AS present, toUInt8(present AND NOT apart) AS rated, if(step = 0, held, 0) AS points,
	toFloat64(%s) AS value, toUInt8(%s) AS doubted
FROM (
	SELECT %s
	FROM (SELECT *, %s AS begins, %s AS ends FROM (%s))
	ARRAY JOIN %s
)
WHERE present OR step = 0`, f.present, f.value, doubted, strings.Join(terms, ", "), through(0), through(grid.Interval), series, strings.Join(lanes, ",\n\t"))
	if !b.keepsDeltasApart() {
		return rows
	}
	return `SELECT series, target, step, max(w.present) AS present, max(w.rated) AS rated, sum(w.points) AS points,
	sumIf(w.value, w.present) AS value, max(w.doubted) AS doubted
FROM (` + rows + `) AS w GROUP BY series, target, step`
}

// folded yields the columns.
func (b batch) folded(windows string) string {
	if b.by == nil {
		return "SELECT target, step, toUInt64(present), toUInt64(rated), points, value, 0., doubted FROM (" + windows + ")"
	}
	size := "0. + 0"
	if b.by.adds {
		size = "sumIf(" + sizeOf("value") + ", present)"
	}
	return fmt.Sprintf("SELECT target, step, sum(present), sum(rated), sum(points), %s, %s, max(doubted) FROM (%s) GROUP BY target, step", b.by.fold, size, windows)
}
