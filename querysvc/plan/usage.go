package plan

import (
	"fmt"

	"gitlab.com/gaugehouse/gaugehouse/internal/storage"
	"gitlab.com/gaugehouse/gaugehouse/schema"
)

// Stored yields each day, and how many points, exemplars or series a table holds of it.
// It reads none of them, and so counts twins and goes by whole hours.
func (s Scan) Stored(table string) storage.Statement {
	b := newBuilder(s.Project)
	day, count, within := fmt.Sprintf("toInt32(floor(hour / %d))", schema.HoursPerDay), "sum(length(times))", s.inHours(b)
	switch table {
	case schema.SeriesTable:
		day, count, within = "day", "count()", s.inDays(b)
	case schema.ExemplarsTable:
		count = "count()"
	}
	return b.statement(fmt.Sprintf("SELECT %s AS of_day, %s FROM %s PREWHERE %s GROUP BY of_day", day, count, table, within))
}

// Distinct yields how many of those are from From on and are not twins. It holds a hash of each.
func (s Scan) Distinct(table string) storage.Statement {
	b := newBuilder(s.Project)
	switch table {
	case schema.SeriesTable:
		return b.statement(fmt.Sprintf("SELECT uniqExact(sipHash64(%s)) FROM series PREWHERE %s", seriesKey, s.inDays(b)))
	case schema.ExemplarsTable:
		return b.statement(fmt.Sprintf("SELECT uniqExact(sipHash64(%s, time, form, value, trace_id, span_id)) FROM exemplars PREWHERE %s AND time >= %s",
			seriesKey, s.inHours(b), integer(s.From.Nano())))
	}
	digests := "emptyArrayInt32()"
	if table == schema.DistributionsTable {
		digests = "digests"
	}
	// Twins may be stored in different forms.
	return b.statement(fmt.Sprintf(`SELECT uniqExact(sipHash64(run, ms, ns, span, digest,
if(form = %d OR bitAnd(flags, %d) = 0, stored, reinterpretAsInt64(stored / intExp10(form))))) FROM (
SELECT sipHash64(%s, hour, start, flags) AS run, hour, flags, form, times, values, length(times) AS n, nanos, spans, %s AS all_digests FROM %s PREWHERE %s)
ARRAY JOIN times AS ms, values AS stored, arrayResize(nanos, n) AS ns, arrayResize(spans, n) AS span, arrayResize(all_digests, n) AS digest
WHERE toInt64(hour) * %d + ms >= %s`, schema.FloatBits, schema.Float, seriesKey, digests, table, s.inHours(b), schema.MillisPerHour, integer(s.From)))
}
