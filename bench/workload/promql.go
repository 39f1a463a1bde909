package workload

import (
	"math"
	"time"
)

// PromQLAnswer computes what PromQL must return for the windows with these ends, which must rise.
func (f *Fleet) PromQLAnswer(q Query, ends []int64) (Answer, error) {
	overTime := q.overTime()
	switch q.Function {
	case "increase":
		overTime = q.extrapolated
	case "rate":
		overTime = func(values []float64, w window) float64 { return q.extrapolated(values, w) / q.Interval.Seconds() }
	}
	return f.answer(q, DefaultProject, ends, overTime)
}

// extrapolated is Prometheus's increase. It stretches the rise between a window's points to each edge
// that is near, else by half a gap, and never back past a count of zero.
func (q Query) extrapolated(values []float64, w window) float64 {
	first, last := w.from, w.to-1
	if first == last {
		return math.NaN()
	}
	rise := values[last] - values[first]
	for _, row := range w.pod.restarts {
		if first < row && row <= last && values[row] < values[row-1] {
			rise += values[row-1]
		}
	}
	age := func(row int) float64 { return float64(w.time*1000-w.pod.times[row]/int64(time.Millisecond)) / 1000 }
	sampled := age(first) - age(last)
	gap := sampled / float64(last-first)
	reach := func(toEdge float64) float64 {
		if toEdge >= 1.1*gap {
			return gap / 2
		}
		return toEdge
	}
	before, after := reach(q.Interval.Seconds()-age(first)), reach(age(last))
	if rise > 0 {
		before = min(before, sampled*values[first]/rise)
	}
	return rise * (before + sampled + after) / sampled
}
