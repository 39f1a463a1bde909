package eval

import "gitlab.com/gaugehouse/gaugehouse/schema"

// Function names what a query does over time or across series.
type Function string

// The functions.
const (
	Rate     Function = "rate"
	Increase Function = "increase"
	Avg      Function = "avg"
	Sum      Function = "sum"
	Min      Function = "min"
	Max      Function = "max"
	Count    Function = "count"
	Last     Function = "last"
)

// OverTime and AcrossSeries list the functions allowed in each place.
var (
	OverTime     = []Function{Rate, Increase, Avg, Sum, Min, Max, Count, Last}
	AcrossSeries = []Function{Sum, Avg, Min, Max, Count}
)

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
}

// DefaultFunction suits a chart of a metric of this type.
func DefaultFunction(t schema.MetricType) Function {
	if t.Monotonic() {
		return Increase
	}
	return Avg
}

// ReadField applies a function to one field as to a plain series.
func ReadField(field Field, f Function) Reading {
	return Reading{Field: field, Increments: f == Rate || f == Increase, Function: f}
}

// Read applies a function to a metric. On a distribution, it speaks of the
// observations: count is how many there were, and avg is their mean.
func Read(t schema.MetricType, f Function) Reading {
	if t.IsDistribution() {
		switch f {
		case Count:
			return ReadField(Value, Increase)
		case Sum:
			return ReadField(ObservedSum, Increase)
		case Avg:
			return Reading{Field: ObservedSum, Increments: true, Function: Avg, PerObservation: true}
		case Min:
			return ReadField(ObservedMin, Min)
		case Max:
			return ReadField(ObservedMax, Max)
		}
	}
	return ReadField(Value, f)
}
