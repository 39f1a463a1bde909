package plan

import (
	"fmt"
	"slices"
	"strings"

	"github.com/ClickHouse/ch-go/proto"

	"gitlab.com/gaugehouse/gaugehouse/internal/eval"
	"gitlab.com/gaugehouse/gaugehouse/internal/storage"
	"gitlab.com/gaugehouse/gaugehouse/schema"
)

// lane is an array with an element for each point. In the order in which they
// are listed, the lanes sort a series' points and tell twins from others.
type lane struct{ name, source string }

// pointsSQL writes the statement of a batch, from the inside out:
//
//	rows       the stored rows, with times from the grid's origin and values as numbers
//	chains     for each series and start, its points in order and without twins
//	increments each value less the one before it
//	buckets    the fold of each bucket, for each group or series
type pointsSQL struct {
	*Planner
	*Batch
	b     *builder
	lanes []lane
	// origin is the first millisecond of the first bucket.
	origin schema.UnixMilli
}

// Points returns the statement that folds a batch's points into buckets. Its
// columns are target, which is a group's number or else a series' place in the
// batch, and then arrays over the buckets: values and points, rests if the
// shape is Exact, and weights if it is PerObservation. With Increments,
// open_series and open_starts list the chains that need a look-back.
func (p *Planner) Points(batch *Batch) storage.Statement {
	s := &pointsSQL{Planner: p, Batch: batch, b: p.newBuilder(), origin: p.Query.Grid.From() + 1}
	s.chooseLanes()
	sql, tables := s.rows()
	// The least and the greatest are the same with twins and in any order.
	if fold := s.Function.Fold(); fold != eval.Least && fold != eval.Greatest {
		sql = s.chains(sql)
	}
	if s.Increments {
		sql = s.increments(sql)
	}
	return s.b.statement(s.buckets(sql), tables...)
}

func (s Shape) hasDeltas() bool { return s.traits&schema.HasDeltas != 0 }

// hasCounts reports whether a distribution's count is needed beside its sum, to find resets.
func (s *pointsSQL) hasCounts() bool { return s.Increments && s.Field != eval.Value }

func (s *pointsSQL) chooseLanes() {
	add := func(name, source string) { s.lanes = append(s.lanes, lane{name, source}) }
	// Only the rows of deltas fill these columns.
	ofDeltas := func(column string) string { return "arrayResize(" + column + ", length(times))" }
	add("t", "arrayMap(ms -> ms + hour_offset, times)")
	if s.Function.Fold() == eval.Least || s.Function.Fold() == eval.Greatest {
		add("v", s.numbers(s.Field))
		return
	}
	switch {
	case s.hasDeltas():
		add("began", fmt.Sprintf("arrayMap((ms, ns, span) -> if(bitAnd(flags, %d), (toInt64(hour) * %d + ms) * %d + ns - span, start), times, %s, %s)",
			schema.Delta, schema.MillisPerHour, schema.NanosPerMilli, ofDeltas("nanos"), ofDeltas("spans")))
	case s.Function == eval.Last:
		add("began", "arrayWithConstant(length(times), start)")
	}
	if s.hasCounts() {
		add("n", "values") // A count is always an integer.
	}
	add("v", s.numbers(s.Field))
	if s.hasDeltas() {
		add("fine", ofDeltas("nanos"))
		if s.table == schema.DistributionsTable {
			add("digest", ofDeltas("digests"))
		}
	}
}

func (s *pointsSQL) numbers(field eval.Field) string {
	switch {
	case field != eval.Value:
		return [...]string{eval.ObservedSum: "sums", eval.ObservedMin: "mins", eval.ObservedMax: "maxes"}[field]
	case s.Exact:
		return "CAST(values AS Array(Int128))"
	case s.traits&schema.HasFloats == 0:
		return "CAST(values AS Array(Float64))"
	}
	// Floats are restored before any arithmetic, or the answer would depend on the form.
	return fmt.Sprintf("if(form = %d, arrayMap(reinterpretAsFloat64, values), arrayMap(x -> x / scale, values))", schema.FloatBits)
}

// flagsCondition leaves out stale points and those without the field. It also
// leaves out kinds that the series did not have when the query began, which
// the statement would misread.
func (s Shape) flagsCondition() string {
	mask, needed := schema.Stale, schema.Flags(0)
	if s.Field != eval.Value {
		needed = schema.HasSum << (s.Field - eval.ObservedSum)
	}
	if !s.hasDeltas() {
		mask |= schema.Delta
	}
	if s.traits&schema.HasFloats == 0 {
		mask |= schema.Float
	}
	return fmt.Sprintf("bitAnd(flags, %d) = %d", mask|needed, needed)
}

// mayReadExpired reports whether the rows may hold points from before the
// horizon, which stay stored until their whole day can be dropped.
func (s *pointsSQL) mayReadExpired() bool {
	first, _ := s.hours(s.Increments)
	return s.Horizon > first.Start() || len(s.Earlier) > 0
}

func (s *pointsSQL) rows() (string, []storage.Block) {
	var (
		selected               selection
		place, target          proto.ColUInt32
		wholeFrom, settledFrom proto.ColInt64
	)
	for i, series := range s.Batch.Series {
		selected.add(series)
		place.Append(uint32(i))
		if target.Append(uint32(i)); s.ByGroup {
			target[i] = series.Group
		}
		wholeFrom.Append(int64(s.WholeFrom(series)))
		settledFrom.Append(int64(s.settledFrom(series)))
	}
	tables := []storage.Block{selected.resourcesTable(), selected.table("selected",
		proto.InputColumn{Name: "series", Data: &place}, proto.InputColumn{Name: "target", Data: &target},
		proto.InputColumn{Name: "whole_from", Data: &wholeFrom}, proto.InputColumn{Name: "settled_from", Data: &settledFrom})}

	first, last := s.hours(s.Increments)
	inHours := between("hour", first, last)
	if len(s.Earlier) > 0 {
		inHours = fmt.Sprintf("(%s OR (%s, hour) IN earlier)", inHours, seriesKey)
		tables = append(tables, earlierTable(s.Earlier))
	}
	kept := ""
	if s.mayReadExpired() {
		kept = fmt.Sprintf("arrayMap(ms -> toInt64(hour) * %d + ms >= %s, times)", schema.MillisPerHour, integer(s.Horizon))
	}
	columns := []string{"series, target, whole_from, settled_from, start, flags"}
	for _, l := range s.lanes {
		if kept != "" {
			l.source = fmt.Sprintf("arrayFilter((x, kept) -> kept, %s, %s)", l.source, kept)
		}
		columns = append(columns, l.source+" AS "+l.name)
	}
	// An alias within a lambda is computed for each point, and a subquery's column for each row.
	return fmt.Sprintf(`SELECT %s FROM (
SELECT *, toInt64(hour) * %d - %s AS hour_offset, toFloat64(intExp10(form)) AS scale
FROM %s JOIN selected USING (%s)
PREWHERE %s)`, list(columns...), schema.MillisPerHour, integer(s.origin), s.table, seriesKey,
		and(s.b.ofProject, s.b.metricIn(selected.metrics), inHours, inResources, s.flagsCondition())), tables
}

func (s *pointsSQL) chains(rows string) string {
	// A series' points are one chain for each start, but last must see them all in order.
	keys, carried := []string{"series", "target"}, []string{"series", "target"}
	if s.Function != eval.Last {
		keys = append(keys, "start")
	}
	if s.hasDeltas() && s.Increments {
		keys, carried = append(keys, "is_delta"), append(carried, "is_delta")
	}
	var joined, names []string
	for _, l := range s.lanes {
		joined, names = append(joined, fmt.Sprintf("groupArrayArray(%[1]s) AS all_%[1]s", l.name)), append(names, "all_"+l.name)
	}
	if s.Increments {
		joined = append(joined,
			fmt.Sprintf("max(bitAnd(flags, %d)) AS is_baseline", schema.Baseline),
			"any(whole_from) <= start AS saw_start, any(settled_from) <= start AS is_settled")
		carried = append(carried, "start, is_baseline, saw_start, is_settled")
	}
	// Most chains come in order, and are passed on as they are.
	with := list(
		"arrayMin(arrayPopFront(arrayDifference(all_t))) > 0 AS in_order",
		fmt.Sprintf("arrayCompact(arraySort(arrayZip(%s))) AS sorted", list(names...)))
	for i, l := range s.lanes {
		if slices.Contains([]string{"t", "n", "v"}, l.name) {
			carried = append(carried, fmt.Sprintf("if(in_order, all_%[1]s, sorted.%[2]d) AS %[1]s", l.name, i+1))
		}
	}
	selectKeys := strings.Replace(list(keys...), "is_delta", fmt.Sprintf("bitAnd(flags, %d) AS is_delta", schema.Delta), 1)
	grouping := list(keys...)
	if s.Increments && s.mayReadExpired() {
		grouping += " HAVING notEmpty(all_t)" // Increments need a first point.
	}
	return fmt.Sprintf("WITH %s\nSELECT %s FROM (\nSELECT %s, %s FROM (\n%s\n) GROUP BY %s)",
		with, list(carried...), selectKeys, list(joined...), rows, grouping)
}

func (s *pointsSQL) increments(chains string) string {
	// The first point rises from 0 if it counts whole, and otherwise from itself.
	before := func(lane string) string {
		return fmt.Sprintf("arrayPushFront(arrayPopBack(%[1]s), if(saw_start AND NOT is_baseline, 0, %[1]s[1]))", lane)
	}
	increments := func(lane string) string {
		parameters, lanes, asSent := "x, x0", list(lane, before(lane)), []string{}
		if s.hasDeltas() {
			asSent = append(asSent, "is_delta")
		}
		// A distribution is reset when its count falls, whatever its sum does.
		if s.hasCounts() && lane != "n" {
			parameters, lanes, asSent = list(parameters, "c, c0"), list(lanes, "n", before("n")), append(asSent, "c < c0")
		} else if s.monotonic {
			asSent = append(asSent, "x < x0")
		}
		rise := "x - x0"
		if len(asSent) > 0 {
			rise = fmt.Sprintf("if(%s, x, x - x0)", strings.Join(asSent, " OR "))
		}
		return fmt.Sprintf("arrayMap((%s) -> %s, %s)", parameters, rise, lanes)
	}
	// A chain is open if it has no point before the range here, and might elsewhere.
	open := fmt.Sprintf("t[1] BETWEEN 0 AND %s AND if(is_baseline, intDiv(start, %d) > t[1] + %s, NOT is_settled)",
		integer(s.Query.Grid.To()-s.origin), schema.NanosPerMilli, integer(s.origin))
	if s.hasDeltas() {
		open += " AND NOT is_delta"
	}
	columns := []string{"series, target, start, t", increments("v") + " AS rises", open + " AS is_open"}
	if s.PerObservation {
		columns = append(columns, "CAST("+increments("n")+" AS Array(Float64)) AS observations")
	}
	return fmt.Sprintf("SELECT %s FROM (\n%s)", list(columns...), chains)
}

func (s *pointsSQL) buckets(points string) string {
	grid := s.Query.Grid
	// Resample divides by the width itself, and passes over what lies outside.
	place, end, width := "t", int64(grid.Buckets())*grid.Step, grid.Step
	if split := grid.Split(); split != 0 {
		place = fmt.Sprintf("arrayMap(ms -> if(ms < 0, -1, 2 * intDiv(ms, %[1]s) + (ms %% %[1]s >= %[2]s)), t)",
			integer(grid.Step), integer(split))
		end, width = int64(grid.Buckets()), 1
	}
	resample := fmt.Sprintf("ResampleArray(0, %s, %s)", integer(end), integer(width))
	fold := func(function, lane string) string {
		return fmt.Sprintf("%s%s(%s, %s)", function, resample, lane, place)
	}

	source := "v"
	if s.Increments {
		source = "rises"
	}
	values := fold(s.Function.Fold().SQL(), source)
	columns := []string{"target", values, fmt.Sprintf("count%s(%s)", resample, place)}
	if s.Exact {
		columns[1] = "arrayMap(toFloat64, " + values + ")"
		columns = append(columns, "arrayMap(x -> toFloat64(x - toInt128(toFloat64(x))), "+values+")")
	}
	if s.PerObservation {
		columns = append(columns, fold("sum", "observations"))
	}
	if s.Increments {
		columns = append(columns, "groupArrayIf(series, is_open), groupArrayIf(start, is_open)")
	}
	return fmt.Sprintf("SELECT %s FROM (\n%s\n) GROUP BY target", list(columns...), points)
}
