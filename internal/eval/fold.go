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
			into[i].add(&later[i])
		}
		return
	}
	for i := range into {
		into[i].pick(f, &later[i])
	}
}

// scatter folds each of some cells, in order, into the one of its place.
func (f Fold) scatter(into []Cell, places []int32, later []Cell) {
	later = later[:len(places)]
	if f == Total {
		for i, place := range places {
			into[place].add(&later[i])
		}
		return
	}
	for i, place := range places {
		into[place].pick(f, &later[i])
	}
}

// mergeValues is Merge for plain values, each with a weight of 1.
func (f Fold) mergeValues(into []Cell, values []float64) {
	into = into[:len(values)]
	for i, v := range values {
		switch c := &into[i]; {
		case IsAbsent(v):
		case f != Total:
			c.pick(f, &Cell{Number{Float: v}, 1})
		case c.Value.Rest == 0 && math.Abs(c.Value.Float+v) < schema.MaxExactInteger:
			c.Value.Float, c.Weight = c.Value.Float+v, c.Weight+1
		default:
			c.add(&Cell{Number{Float: v}, 1})
		}
	}
}

func (c *Cell) add(later *Cell) { c.Value, c.Weight = c.Value.plus(later.Value), c.Weight+later.Weight }

func (c *Cell) pick(f Fold, later *Cell) {
	if later.Weight != 0 && (c.Weight == 0 || f == Latest || c.Value.isNaN() ||
		f == Least && later.Value.less(c.Value) || f == Greatest && c.Value.less(later.Value)) {
		c.Value = later.Value
	}
	c.Weight += later.Weight
}

// SQL returns the aggregate function that does the same. That of Latest needs
// its values in order.
func (f Fold) SQL() string {
	return [...]string{Total: "sum", Least: "min", Greatest: "max", Latest: "anyLast"}[f]
}
