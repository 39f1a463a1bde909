package rollup

import (
	"gitlab.com/gaugehouse/gaugehouse/internal/eval"
	"gitlab.com/gaugehouse/gaugehouse/internal/series"
	"gitlab.com/gaugehouse/gaugehouse/schema"
)

// An hour's tail is its last five minutes, which is all that the commonest window sees of it at a step of hours.
// A day of tails has their cells, each hour's point on the hour, and the last point of each run before its tail, from
// which an increment may rise.
const (
	tailMillis = 5 * 60_000
	// BeforeTail is the last millisecond of an hour that is not in its tail.
	BeforeTail = schema.MillisPerHour - tailMillis
)

// AreTails reports whether each of some windows is the tail of an hour, with the point that ends it.
func AreTails(windows eval.Grid) bool {
	return windows.Interval == tailMillis && windows.First%schema.MillisPerHour == 0 && (windows.Windows == 1 || windows.Step%schema.MillisPerHour == 0)
}

// NewTails returns a day that keeps only the tails of the hours that it is given.
func NewTails(day schema.Day, t schema.MetricType) *Day {
	return &Day{Day: day, Type: t, aloneUntil: BeforeTail}
}

// isAlone reports whether a point is a cell of its own for its time, in milliseconds since some hour began.
func (d *Day) isAlone(time int64) bool {
	return time-schema.FloorDiv(time, schema.MillisPerHour)*schema.MillisPerHour <= d.aloneUntil
}

// appendTails appends what a day of tails keeps of some runs.
func appendTails(dst, runs []series.Run) []series.Run {
	for _, r := range runs {
		first := max(r.Before(r.Hour.Start()+BeforeTail+1)-1, 0)
		if first > 0 && r.Offsets[0] == 0 {
			dst = append(dst, r)
			dst[len(dst)-1].Keep(0, 1)
		}
		r.Keep(first, len(r.Offsets))
		dst = append(dst, r)
	}
	return dst
}
