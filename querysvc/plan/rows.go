package plan

import (
	"fmt"
	"math"

	"github.com/ClickHouse/ch-go/proto"

	"gitlab.com/gaugehouse/gaugehouse/internal/eval"
	"gitlab.com/gaugehouse/gaugehouse/internal/storage"
	"gitlab.com/gaugehouse/gaugehouse/schema"
)

// lane is an array with an element for each point. In the order in which they
// are listed, the lanes sort a series' points and tell twins from others.
type lane struct{ name, source string }

// picksOne reports whether the function takes the least or the greatest, which
// is the same with twins and in any order.
func (s Shape) picksOne() bool {
	return s.Function.Fold() == eval.Least || s.Function.Fold() == eval.Greatest
}

func (s *pointsSQL) chooseLanes() {
	add := func(name, source string) { s.lanes = append(s.lanes, lane{name, source}) }
	// Only the rows of deltas fill these columns.
	ofDeltas := func(column string) string { return "arrayResize(" + column + ", length(times))" }
	// Narrow times are quicker to move, and reach 24 days.
	if _, last := s.hours(s.Increments); len(s.Earlier) == 0 && (last+1).Start()-s.origin < math.MaxInt32 {
		add("t", "arrayMap(ms -> toInt32(ms + hour_offset), times)")
	} else {
		add("t", "arrayMap(ms -> ms + hour_offset, times)")
	}
	if s.picksOne() {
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
	switch {
	case s.hasCounts() && s.traits&schema.HasFloats != 0:
		add("n", s.numbers(eval.Value))
	case s.hasCounts():
		add("n", "values")
	}
	add("v", s.numbers(s.Field))
	if s.hasDeltas() {
		add("fine", ofDeltas("nanos"))
		if s.Table == schema.DistributionsTable {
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
	case s.traits&schema.HasFloats == 0 && s.picksOne():
		return "values" // Only the one that is picked need be converted.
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
	if s.traits&schema.HasGaugeHistograms == 0 {
		mask |= schema.GaugeHistogram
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

const inEarlier = "(" + seriesKey + ", hour) IN earlier"

// inHours returns the condition on the rows of a batch, and appends any table that it reads.
func (p *Planner) inHours(batch *Batch, tables []storage.Block) (string, []storage.Block) {
	first, last := p.hours(batch.Increments)
	if len(batch.Earlier) == 0 {
		return between("hour", first, last), tables
	}
	return or(between("hour", first, last), inEarlier), append(tables, earlierTable(batch.Earlier))
}

func (s *pointsSQL) rows() (string, []storage.Block) {
	var (
		selected               selection
		target                 proto.ColUInt32
		wholeFrom, settledFrom proto.ColInt64
	)
	for i, series := range s.Series {
		selected.add(i, series.ID())
		if target.Append(uint32(i)); s.ByGroup {
			target[i] = series.Group
		}
		wholeFrom.Append(int64(s.WholeFrom(series)))
		settledFrom.Append(int64(s.settledFrom(series)))
	}
	tables := []storage.Block{selected.resourcesTable(), selected.table("selected",
		proto.InputColumn{Name: "series", Data: &selected.place}, proto.InputColumn{Name: "target", Data: &target},
		proto.InputColumn{Name: "whole_from", Data: &wholeFrom}, proto.InputColumn{Name: "settled_from", Data: &settledFrom})}

	inHours, tables := s.inHours(s.Batch, tables)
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
PREWHERE %s)`, list(columns...), schema.MillisPerHour, integer(s.origin), s.Table, seriesKey,
		and(s.b.ofProject, selected.near(s.b), inHours, s.flagsCondition())), tables
}
