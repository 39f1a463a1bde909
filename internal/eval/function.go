package eval

import (
	"regexp"
	"strconv"

	"gitlab.com/gaugehouse/gaugehouse/schema"
)

// Function names what a query does over time or across series.
type Function string

// The functions. Percentiles, such as p95 and p99.9, are functions too.
const (
	Rate          Function = "rate"
	Increase      Function = "increase"
	Avg           Function = "avg"
	Sum           Function = "sum"
	Min           Function = "min"
	Max           Function = "max"
	Count         Function = "count"
	Last          Function = "last"
	CountDistinct Function = "count_distinct"
	Heatmap       Function = "heatmap"
)

// OverTime and AcrossSeries list the functions allowed in each place, beside percentiles. Reductions make one number of a result.
var (
	OverTime     = []Function{Rate, Increase, Avg, Sum, Min, Max, Count, Last, CountDistinct, Heatmap}
	AcrossSeries = []Function{Sum, Avg, Min, Max, Count, CountDistinct}
	Reductions   = []Function{Last, Sum, Avg, Min, Max}
)

var percentile = regexp.MustCompile(`^p(100|\d{1,2}(\.\d{1,6})?)$`)

// ParsePercentile reports whether a name is that of one.
func ParsePercentile(name string) (Function, bool) {
	return Function(name), percentile.MatchString(name)
}

// IsPercentile reports whether the function is one.
func (f Function) IsPercentile() bool { return f != "" && f[0] == 'p' }

// level returns a percentile's, from 0 to 1. p99.9 gives the very float that 0.999 does.
func (f Function) level() float64 {
	level, _ := strconv.ParseFloat(string(f[1:])+"e-2", 64)
	return level
}

// IsTally reports whether the function needs a Tally of its values, as no Fold gives it.
func (f Function) IsTally() bool { return f == CountDistinct || f.IsPercentile() }

// Fold returns how the function joins values.
func (f Function) Fold() Fold {
	switch f {
	case Min:
		return Least
	case Max:
		return Greatest
	case Last:
		return Latest
	}
	return Total
}

// Finish turns a cell that is not empty into the function's value. A rate is
// finished as an increase, and scaled by its caller.
func (f Function) Finish(c Cell) Number {
	switch f {
	case Avg:
		return Number{Float: c.Value.Float / c.Weight}
	case Count:
		return Number{Float: c.Weight}
	}
	return c.Value
}

// OverWindows appends the function's value for each window, with a weight of 1
// where there is one. It overwrites the buckets.
func (f Function) OverWindows(dst, buckets []Cell, g Grid) []Cell {
	dst = g.Slide(dst, buckets, f.Fold())
	for i, cell := range dst {
		if dst[i] = (Cell{}); cell.Weight != 0 {
			dst[i] = Cell{Value: f.Finish(cell), Weight: 1}
		}
	}
	return dst
}

// Commutes reports whether the function gives the same result on the points of
// many series at once as on each series and then across them.
func (f Function) Commutes(across Function) bool {
	switch f {
	case Rate, Increase, Sum, Count:
		return across == Sum
	case Min, Max:
		return across == f
	}
	return false
}

// Field is a number that points have.
type Field uint8

// The fields. Value is a distribution's count, and the others only it has.
const (
	Value Field = iota
	ObservedSum
	ObservedMin
	ObservedMax
	// SentQuantile is a summary's value at a level.
	SentQuantile
)

// Reading is what a query computes from each series of a metric.
type Reading struct {
	Field Field
	// Increments replaces each value by what it adds to the one before.
	Increments bool
	// Function is applied to those values. With PerObservation, their weight
	// is the increment of the count and not one for each point.
	Function       Function
	PerObservation bool
	// Buckets applies the function to the observations in a histogram's buckets.
	Buckets bool
	// Pooled applies it once to all of a group's series together.
	Pooled bool
	// Level is that of a percentile or a SentQuantile.
	Level float64
}

// HasSQL reports whether ClickHouse computes the reading. For the others it hands over the rows.
func (r Reading) HasSQL() bool { return !r.Buckets && !r.Function.IsTally() && r.Field != SentQuantile }

// IsExact reports whether the reading of integers gives integers.
func (r Reading) IsExact() bool { return r.Field == Value && r.HasSQL() }

// DefaultFunction suits a chart of a metric of this type.
func DefaultFunction(t schema.MetricType) Function {
	if t.Monotonic() {
		return Increase
	}
	return Avg
}

// ReadField applies a function to one field as to a plain series. across joins
// the series, and is empty where they stay apart. It reports false for a heatmap.
func ReadField(field Field, f, across Function) (Reading, bool) {
	r := Reading{Field: field, Increments: f == Rate || f == Increase, Function: f, Pooled: f.IsTally() && f == across}
	if f.IsPercentile() {
		r.Level = f.level()
	}
	return r, f != Heatmap
}

// Read applies a function to a metric. On a distribution, it speaks of the
// observations: count is how many there were, and avg is their mean.
func Read(t schema.MetricType, f, across Function) (Reading, bool) {
	if !t.IsDistribution() {
		return ReadField(Value, f, across)
	}
	if across.IsPercentile() && (f == Rate || f == Increase) {
		f = across
	}
	switch {
	case f == Heatmap:
		return Reading{Increments: true, Function: f, Buckets: true, Pooled: true}, t != schema.Summary
	case f.IsPercentile() && t == schema.Summary:
		return Reading{Field: SentQuantile, Function: Last, Level: f.level()}, true
	case f.IsPercentile():
		return Reading{Increments: true, Function: f, Buckets: true, Pooled: f == across, Level: f.level()}, true
	case f == Count:
		return ReadField(Value, Increase, across)
	case f == Sum:
		return ReadField(ObservedSum, Increase, across)
	case f == Avg:
		return Reading{Field: ObservedSum, Increments: true, Function: Avg, PerObservation: true}, true
	case f == Min:
		return ReadField(ObservedMin, Min, across)
	case f == Max:
		return ReadField(ObservedMax, Max, across)
	}
	return ReadField(Value, f, across)
}
