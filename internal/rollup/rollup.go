// Package rollup makes a few cells of each hour of a series, and shows those as points again.
//
// A cell is a stretch of points within an hour between which nothing happens: no reset, no change of start or kind, no
// value that is not finite, and no other point at the same millisecond. So it can be replaced by one or two points in
// a way that a function cannot notice, as long as no window begins or ends inside it. Windows include their end, so a
// point on the hour is a cell of its own.
package rollup

import (
	"gitlab.com/gaugehouse/gaugehouse/internal/eval"
	"gitlab.com/gaugehouse/gaugehouse/schema"
)

// View is how cells are shown. In all but Samples, each point says how many it stands for.
type View uint8

// The views. Those of a distribution are all the same: a cell's two ends, with what lies between in the first if they are deltas.
const (
	// None is for a function that needs every point.
	None View = iota
	// Ends shows a cell's first and last points or, for deltas, their sum.
	Ends
	// Samples is Ends for a function that can only be approximated.
	Samples
	// The others show one point, at the time of the last.
	Lasts
	Sums
	Mins
	Maxes
)

// ForReading returns the view in which a JSON query's reading of a type of metric is exact.
func ForReading(r eval.Reading, kind schema.MetricType) View {
	switch {
	case r.Increments:
		return Ends
	case r.Function == eval.Last:
		return Lasts
	case r.Field == eval.ObservedMin && r.Function == eval.Min, r.Field == eval.ObservedMax && r.Function == eval.Max:
		return Lasts
	case kind.IsDistribution():
		return None
	}
	return map[eval.Function]View{eval.Sum: Sums, eval.Avg: Sums, eval.Count: Lasts, eval.Min: Mins, eval.Max: Maxes}[r.Function]
}

// ForPromQL returns the same for a range function, or for a selector if the name is empty. onlyEnd says that it is
// also exact if its window begins inside a cell. A rate is not exact on a summary's quantiles.
func ForPromQL(function string, kind schema.MetricType) (_ View, onlyEnd bool) {
	switch function {
	case "", "last_over_time", "present_over_time":
		return Lasts, true
	case "count_over_time":
		return Lasts, false
	case "rate", "increase":
		if kind.Monotonic() {
			return Ends, false
		}
	}
	if kind.IsDistribution() {
		return None, false
	}
	return map[string]View{"sum_over_time": Sums, "avg_over_time": Sums, "min_over_time": Mins, "max_over_time": Maxes}[function], false
}
