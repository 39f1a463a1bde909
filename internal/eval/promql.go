package eval

import (
	"math"
	"slices"

	"github.com/prometheus/prometheus/model/value"

	"gitlab.com/gaugehouse/gaugehouse/schema"
)

// Absent stands where a series has no value. It is Prometheus's stale marker, which no arithmetic yields.
var Absent = math.Float64frombits(value.StaleNaN)

// IsAbsent tells Absent from every other NaN.
func IsAbsent(v float64) bool { return v != v && value.IsStaleNaN(v) } //nolint:gocritic // The quickest test for a NaN.

// Samples are one series in order of time, with one value for each.
type Samples struct {
	Times  []schema.UnixMilli
	Values []float64
	// Counts is empty unless some are from a rollup, and then has how many points each stands for.
	Counts []int64
	// Version changes whenever Times or Counts does. Series that report together have the
	// same times, so what follows from those is worked out once for them all.
	Version uint64
	// Rise says that the values are known to be finite and never to fall.
	Rise bool
}

// Take sets the samples to the values that a series has at the times of a grid.
func (s *Samples) Take(g Grid, values []float64) {
	isWhole := !slices.ContainsFunc(values, IsAbsent)
	if s.Values = append(s.Values[:0], values...); isWhole && len(s.Times) == len(values) {
		return
	}
	s.Times, s.Values, s.Version = s.Times[:0], s.Values[:0], s.Version+1
	for step, v := range values {
		if !IsAbsent(v) {
			s.Times, s.Values = append(s.Times, g.Time(step)), append(s.Values, v)
		}
	}
}

// RangeFunction is a PromQL function of a range of floats.
type RangeFunction struct {
	apply func(a *Applier, out, values []float64)
	// Parameter is the index of its scalar argument, or -1.
	Parameter int
	// KeepsName says that the result is still the metric.
	KeepsName bool
	// SumsDeltas marks rate and increase.
	SumsDeltas bool
	perSecond  bool
}

func plain(apply func(a *Applier, out, values []float64)) RangeFunction {
	return RangeFunction{apply: apply, Parameter: -1}
}

// LatestValue is what a selector does: it takes the last value, which may be a stale marker.
var LatestValue = RangeFunction{apply: (*Applier).last, Parameter: -1, KeepsName: true}

// RangeFunctions are those that we compute ourselves, by their names in PromQL.
var RangeFunctions = map[string]RangeFunction{
	"rate":     {apply: (*Applier).counterChange, Parameter: -1, SumsDeltas: true, perSecond: true},
	"increase": {apply: (*Applier).counterChange, Parameter: -1, SumsDeltas: true},
	"delta":    plain((*Applier).gaugeChange),
	"irate":    {apply: (*Applier).lastChange, Parameter: -1, perSecond: true},
	"idelta":   plain((*Applier).lastChange),
	"changes": plain(func(a *Applier, out, values []float64) {
		a.countSteps(out, values, func(before, v float64) bool { return v != before && !(math.IsNaN(v) && math.IsNaN(before)) })
	}),
	"resets": plain(func(a *Applier, out, values []float64) {
		a.countSteps(out, values, func(before, v float64) bool { return v < before })
	}),
	"deriv":              plain((*Applier).slope),
	"predict_linear":     {apply: (*Applier).prediction, Parameter: 1},
	"sum_over_time":      plain((*Applier).sum),
	"avg_over_time":      plain((*Applier).mean),
	"min_over_time":      plain(func(a *Applier, out, values []float64) { a.extreme(out, values, -1) }),
	"max_over_time":      plain(func(a *Applier, out, values []float64) { a.extreme(out, values, 0) }),
	"count_over_time":    plain((*Applier).count),
	"present_over_time":  plain(overEach(func([]float64) float64 { return 1 })),
	"stdvar_over_time":   plain(overEach(variance)),
	"stddev_over_time":   plain(overEach(func(values []float64) float64 { return math.Sqrt(variance(values)) })),
	"quantile_over_time": {apply: (*Applier).quantile, Parameter: 0},
	"last_over_time":     LatestValue,
}

// window is the samples of one, from first up to end.
type window struct{ first, end int32 }

// points counts those that a window's samples stand for.
func (a *Applier) points(w window) float64 {
	if len(a.pointsBefore) == 0 {
		return float64(w.end - w.first)
	}
	return float64(a.pointsBefore[w.end] - a.pointsBefore[w.first])
}

func (a *Applier) count(out, _ []float64) {
	for i, w := range a.windows {
		if out[i] = Absent; w.first < w.end {
			out[i] = a.points(w)
		}
	}
}

// Applier computes a function for one series after another.
type Applier struct {
	function  RangeFunction
	parameter float64
	grid      Grid
	// offset is how many milliseconds before its step each window ends.
	offset int64

	// These follow from the times of the samples of a version.
	version   uint64
	times     []schema.UnixMilli
	rise      bool
	windows   []window
	stretches []stretch
	// pointsBefore is empty if each sample is one point.
	pointsBefore []int64

	keys, moreKeys []int64
	totals         []Total64
	falls          []int32
	change         Dense
}

// NewApplier returns one for a single source of samples, whose versions begin at 1.
func NewApplier(f RangeFunction, parameter float64, g Grid, offset int64) *Applier {
	return &Applier{function: f, parameter: parameter, grid: g, offset: offset, windows: make([]window, g.Windows)}
}

// Apply sets the value of each window.
func (a *Applier) Apply(out []float64, s *Samples) {
	a.place(s)
	a.function.apply(a, out[:len(a.windows)], s.Values)
}

// AddDeltas adds the sum of each window's deltas to its rate or increase.
func (a *Applier) AddDeltas(out, sums []float64) {
	for i, sum := range sums {
		if IsAbsent(sum) {
			continue
		}
		if a.function.perSecond {
			sum /= seconds(schema.UnixMilli(a.grid.Interval))
		}
		if !IsAbsent(out[i]) {
			sum += out[i]
		}
		out[i] = sum
	}
}

// place finds the windows among some samples.
func (a *Applier) place(s *Samples) {
	if a.times, a.rise = s.Times, s.Rise; s.Version == a.version {
		return
	}
	if a.version, a.stretches, a.pointsBefore = s.Version, a.stretches[:0], a.pointsBefore[:0]; len(s.Counts) > 0 {
		a.pointsBefore = append(append(a.pointsBefore, 0), s.Counts...)
		for i := range s.Counts {
			a.pointsBefore[i+1] += a.pointsBefore[i]
		}
	}
	times, first, end := a.times, 0, 0
	to := a.grid.First
	for i := range a.windows {
		for end < len(times) && times[end] <= to {
			end++
		}
		for from := to - schema.UnixMilli(a.grid.Interval); first < end && times[first] <= from; {
			first++
		}
		a.windows[i], to = window{int32(first), int32(end)}, to+schema.UnixMilli(a.grid.Step)
	}
}

func (a *Applier) last(out, values []float64) {
	for i, w := range a.windows {
		if out[i] = Absent; w.first < w.end {
			out[i] = values[w.end-1]
		}
	}
}

// overEach applies a function to the values of each window that has any.
func overEach(f func(values []float64) float64) func(a *Applier, out, values []float64) {
	return func(a *Applier, out, values []float64) {
		for i, w := range a.windows {
			if out[i] = Absent; w.first < w.end {
				out[i] = f(values[w.first:w.end])
			}
		}
	}
}

func resized[T any](old []T, n int) []T { return slices.Grow(old[:0], n)[:n] }

func seconds(t schema.UnixMilli) float64 { return float64(t) / 1000 }
