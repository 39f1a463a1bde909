package eval

import (
	"math"
	"slices"
)

// Transform changes the points of a result, which are the cells that have a weight.
type Transform struct {
	// Argument names the number that it takes, if any. It is optional if there is a Default.
	Argument string
	Default  float64
	// Neighbours says that a point's value depends on others.
	Neighbours bool
	// KeepsIntegers and KeepsUnit tell what the values still are. Drops says that it takes points away.
	KeepsIntegers, KeepsUnit, Drops bool

	Apply func(cells []Cell, argument float64)
}

// Transforms are the series functions, by name. A time shift is not one: it changes what is read.
var Transforms = map[string]Transform{
	"cutOffMin": cutOff(Below),
	"cutOffMax": cutOff(Above),
	"clampMin":  clamp(Below),
	"clampMax":  clamp(Above),
	"absolute": {KeepsIntegers: true, KeepsUnit: true, Apply: eachPoint(func(c *Cell, _ float64) {
		if c.Value.Float < 0 {
			c.Value = Number{-c.Value.Float, -c.Value.Rest}
		}
	})},
	"log2":    {Apply: eachPoint(func(c *Cell, _ float64) { c.Value = Number{Float: math.Log2(c.Value.Float)} })},
	"log10":   {Apply: eachPoint(func(c *Cell, _ float64) { c.Value = Number{Float: math.Log10(c.Value.Float)} })},
	"cumSum":  {Neighbours: true, KeepsIntegers: true, KeepsUnit: true, Apply: runningSum},
	"ewma3":   ewma(3),
	"ewma5":   ewma(5),
	"ewma7":   ewma(7),
	"median3": median(3),
	"median5": median(5),
	"median7": median(7),
}

func eachPoint(change func(c *Cell, argument float64)) func([]Cell, float64) {
	return func(cells []Cell, argument float64) {
		for i := range cells {
			if cells[i].Weight != 0 {
				change(&cells[i], argument)
			}
		}
	}
}

func cutOff(past Operator) Transform {
	return Transform{Argument: "threshold", KeepsIntegers: true, KeepsUnit: true, Drops: true, Apply: eachPoint(func(c *Cell, threshold float64) {
		if ordered(past, c.Value.Float, threshold) {
			*c = Cell{}
		}
	})}
}

func clamp(past Operator) Transform {
	return Transform{Argument: "threshold", KeepsIntegers: true, KeepsUnit: true, Apply: eachPoint(func(c *Cell, threshold float64) {
		if ordered(past, c.Value.Float, threshold) {
			c.Value = Number{Float: threshold}
		}
	})}
}

// isFinite is false for an empty cell. The functions of neighbours leave all other points as they are, and pass over them.
func (c *Cell) isFinite() bool { return c.Weight != 0 && c.Value.Float-c.Value.Float == 0 }

func runningSum(cells []Cell, _ float64) {
	var total Number
	for i := range cells {
		if c := &cells[i]; c.isFinite() {
			total = total.plus(c.Value)
			c.Value = total
		}
	}
}

func ewma(points float64) Transform {
	return Transform{Argument: "alpha", Default: 2 / (points + 1), Neighbours: true, KeepsUnit: true, Apply: func(cells []Cell, alpha float64) {
		mean, share := 0.0, 1.0
		for i := range cells {
			if c := &cells[i]; c.isFinite() {
				mean, share = share*c.Value.Float+(1-share)*mean, alpha
				c.Value = Number{Float: mean}
			}
		}
	}}
}

// median is centred, and leaves the points at either end that have too few neighbours.
func median(points int) Transform {
	return Transform{Neighbours: true, KeepsIntegers: true, KeepsUnit: true, Apply: func(cells []Cell, _ float64) {
		const most = 7
		var (
			values [most]Number
			places [most]int
			seen   int
		)
		for i := range cells {
			if !cells[i].isFinite() {
				continue
			}
			values[seen%points], places[seen%points] = cells[i].Value, i
			if seen++; seen >= points {
				sorted := values
				slices.SortFunc(sorted[:points], Number.compare)
				cells[places[(seen-1-points/2)%points]].Value = sorted[points/2]
			}
		}
	}}
}

// Reduce applies one of the Reductions to the points that are not NaN, or gives NaN if all are. It also returns the last point's window.
func (f Function) Reduce(cells []Cell) (value Number, last int) {
	var all Cell
	fold := f.Fold()
	for i := range cells {
		switch c := &cells[i]; {
		case c.Weight == 0:
			continue
		case c.Value.isNaN():
		case fold == Total:
			all.add(c)
		default:
			all.pick(fold, c)
		}
		last = i
	}
	if all.Weight == 0 {
		return Number{Float: math.NaN()}, last
	}
	return f.Finish(all), last
}
