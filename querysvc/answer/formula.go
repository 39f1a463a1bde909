package answer

import (
	"cmp"
	"context"
	"slices"

	"gitlab.com/gaugehouse/gaugehouse/internal/eval"
	"gitlab.com/gaugehouse/gaugehouse/querysvc/execute"
	"gitlab.com/gaugehouse/gaugehouse/querysvc/search"
)

// compute gives a formula's results.
func (a *Answer) compute(ctx context.Context, q *search.Query, operands []Results) ([]execute.Result, error) {
	rows, err := join(ctx, operands)
	if err != nil {
		return nil, err
	}
	// An operand that counts events stands at 0 where it has no point, unless a limit may have taken that away.
	orZero, reduced := make([]bool, len(operands)), 0
	for i, operand := range operands {
		orZero[i] = operand.countsEvents(operands)
		if operand.ReduceTo != "" {
			reduced++
		}
	}
	unmatched := len(rows)
	rows = slices.DeleteFunc(rows, func(r row) bool {
		for i, result := range r.operands {
			if result == nil && (!orZero[i] || r.apart[i]) {
				return true
			}
		}
		return false
	})
	if unmatched > 0 && len(rows) == 0 {
		a.warnOfNoResults(q, operands, orZero)
	}
	if err := a.Turn.Memory(int64(len(rows)) * int64(q.Grid.Windows) * eval.CellBytes); err != nil {
		return nil, err
	}
	all := make([]execute.Result, len(rows))
	err = inParts(ctx, len(rows), q.Grid.Windows, func(_, first, end int) {
		for i := first; i < end; i++ {
			all[i] = execute.Result{Name: q.Name, Unit: q.Unit, Attributes: rows[i].attributes, Windows: rows[i].points(q, operands, orZero, reduced == len(operands))}
		}
	})
	return slices.DeleteFunc(all, func(r execute.Result) bool { return r.IsEmpty() }), err
}

func (a *Answer) warnOfNoResults(q *search.Query, operands []Results, orZero []bool) {
	for i, operand := range operands {
		if len(operand.All) == 0 && !orZero[i] {
			a.Warn("%.100q has no results, as %.100q has none: only a query whose function is rate, increase or count stands at 0", q.Name, operand.Name)
			return
		}
	}
	a.Warn("%.100q has no results: those of its queries join only where the attributes of one include the other's", q.Name)
}

func (r *Results) countsEvents(others []Results) bool {
	if r.Limit > 0 || r.Formula != nil || r.Functions != nil || r.Having != nil || r.ReduceTo != "" {
		return false
	} else if len(r.All) == 0 {
		return execute.CountsEvents(cmp.Or(r.Function, r.defaultFunction(others)), r.Across())
	}
	return !slices.ContainsFunc(r.All, func(result execute.Result) bool { return !result.Counts })
}

// defaultFunction is that of a query without results, if another operand shows the type of its metric.
func (r *Results) defaultFunction(others []Results) eval.Function {
	names := r.Filters.Names()
	for _, other := range others {
		if len(names) > 0 && len(other.All) > 0 && slices.Equal(names, other.Filters.Names()) {
			if !slices.ContainsFunc(other.All, func(result execute.Result) bool { return eval.DefaultFunction(result.Type) != eval.Increase }) {
				return eval.Increase
			}
		}
	}
	return ""
}

// points leaves out a window where the formula is undefined, as for a division by 0. A reduced operand is its one
// value in every window. If all are, there is one point, at the latest of their times.
func (r row) points(q *search.Query, operands []Results, orZero []bool, allReduced bool) []eval.Cell {
	cells, values, latest := make([]eval.Cell, q.Grid.Windows), make([]float64, len(operands)), 0
	for i, result := range r.operands {
		if operands[i].ReduceTo != "" {
			value, last := eval.Last.Reduce(result.Windows)
			values[i], latest = value.Float, max(latest, min(last, len(cells)-1))
		}
	}
	for window := range cells {
		complete, present, finite := true, allReduced && window == latest, true
		for i, result := range r.operands {
			switch {
			case operands[i].ReduceTo != "":
			case result != nil && result.Windows[window].Weight != 0:
				values[i], present = result.Windows[window].Value.Float, true
			default:
				values[i], complete = 0, complete && orZero[i]
			}
			finite = finite && values[i]-values[i] == 0
		}
		if !complete || !present {
			continue
		}
		if value := q.Formula.Value(values); value-value == 0 || !finite {
			cells[window] = eval.Cell{Value: eval.Number{Float: value}, Weight: 1}
		}
	}
	return cells
}
