package execute

import (
	"cmp"
	"slices"
	"strings"

	"gitlab.com/gaugehouse/gaugehouse/internal/eval"
)

// Attribute is one of a result's keys, with its value.
type Attribute struct{ Key, Value string }

// Result is one line of a chart.
type Result struct {
	Name, Unit string
	// Attributes are in the order of the groupBy, or else of their keys.
	Attributes []Attribute
	// Windows has a cell for each window of the query's grid, empty where there is no data.
	Windows []eval.Cell
	// Exact says that the values are integers to their last digit.
	Exact bool
}

// across returns the function that joins a group's series.
func (e *execution) across() eval.Function {
	if by := e.Query.GroupBy; by != nil {
		return by.Function
	}
	return eval.Sum
}

func (e *execution) results() (results []Result) {
	var scratch []eval.Cell
	for _, g := range slices.SortedFunc(slices.Values(e.groups), (*group).compare) {
		if g.cells == nil {
			continue
		}
		function, across := g.metric.Reading.Function, e.across()
		if e.isCold && e.FoldsGroups(g.metric) {
			scratch = function.OverWindows(scratch[:0], g.cells, e.Query.Grid)
			g.cells = append(g.cells[:0], scratch...)
		}
		isRate := function == eval.Rate && across != eval.Count
		per, interval := e.Query.Per.Seconds(), float64(e.Query.Grid.Interval)/1000
		isScaled := isRate && per != interval
		hasData := false
		for i, cell := range g.cells {
			if cell.Weight == 0 {
				continue
			}
			hasData = true
			if g.cells[i].Value = across.Finish(cell); isScaled {
				g.cells[i].Value = eval.Number{Float: g.cells[i].Value.Float * per / interval}
			}
		}
		if e.stats.Points += g.points; hasData {
			results = append(results, Result{
				Name: g.metric.Name, Unit: e.Unit(g.metric), Attributes: g.attributes, Windows: g.cells,
				Exact: g.isIntegers() && !isScaled && function != eval.Avg && across != eval.Avg,
			})
		}
	}
	return results
}

// compare orders groups by what they show and then, as two may show the same, by their ids.
func (g *group) compare(other *group) int {
	if order := strings.Compare(g.metric.Name, other.metric.Name); order != 0 {
		return order
	}
	byAttributes := slices.CompareFunc(g.attributes, other.attributes, func(a, b Attribute) int {
		return cmp.Or(strings.Compare(a.Key, b.Key), strings.Compare(a.Value, b.Value))
	})
	return cmp.Or(byAttributes, strings.Compare(g.metric.Unit, other.metric.Unit), cmp.Compare(g.metric.ID, other.metric.ID),
		g.first.Resource.Compare(other.first.Resource), g.first.Attributes.Compare(other.first.Attributes))
}
