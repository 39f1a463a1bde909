package eval

import (
	"math"

	"gitlab.com/gaugehouse/gaugehouse/schema"
)

// Cell is a fold of some values. With a Weight of 0 it is empty.
type Cell struct {
	Value Number
	// Weight counts the values, and is what a mean divides by.
	Weight float64
}

// Fold is a way to make one value of many that gives the same result in any
// grouping, so that ClickHouse can fold buckets and Go can fold those.
type Fold uint8

// The folds. Least and Greatest pass over NaN unless there is nothing else.
const (
	Total Fold = iota
	Least
	Greatest
	Latest
)

// Merge folds each cell of into with the one in the same place of later.
func (f Fold) Merge(into, later []Cell) {
	later = later[:len(into)]
	if f == Total {
		for i := range into {
			a, b := &into[i], &later[i]
			a.Weight += b.Weight
			// While a sum is small, integers lose nothing and floats lose only what they always do.
			if sum := a.Value.Float + b.Value.Float; a.Value.Rest == 0 && b.Value.Rest == 0 && math.Abs(sum) < schema.MaxExactInteger {
				a.Value.Float = sum
			} else {
				a.Value = a.Value.add(b.Value)
			}
		}
		return
	}
	for i := range into {
		a, b := &into[i], &later[i]
		if b.Weight != 0 && (a.Weight == 0 || f == Latest || a.Value.isNaN() ||
			f == Least && b.Value.less(a.Value) || f == Greatest && a.Value.less(b.Value)) {
			a.Value = b.Value
		}
		a.Weight += b.Weight
	}
}

// SQL returns the aggregate function that does the same. That of Latest needs
// its values in order.
func (f Fold) SQL() string {
	return [...]string{Total: "sum", Least: "min", Greatest: "max", Latest: "anyLast"}[f]
}

// of folds some values, of which there is at least one.
func (f Fold) of(values []float64) Cell {
	result := Number{Float: values[0]}
	switch f {
	case Total:
		for _, v := range values[1:] {
			result = result.add(Number{Float: v})
		}
	case Latest:
		result.Float = values[len(values)-1]
	default:
		for _, v := range values[1:] {
			if f == Least && v < result.Float || f == Greatest && v > result.Float || result.isNaN() {
				result.Float = v
			}
		}
	}
	return Cell{Value: result, Weight: float64(len(values))}
}
