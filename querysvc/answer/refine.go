package answer

import (
	"cmp"
	"context"
	"math"
	"slices"
	"strings"

	"gitlab.com/gaugehouse/gaugehouse/internal/eval"
	"gitlab.com/gaugehouse/gaugehouse/querysvc/execute"
	"gitlab.com/gaugehouse/gaugehouse/querysvc/search"
)

// partCells is how many are worth a worker's turn.
const partCells = 16 << 10

func inParts(ctx context.Context, results, windows int, run func(worker, first, end int)) error {
	return eval.InParts(ctx, results, partCells/(windows+1)+1, run)
}

// refine applies a query's functions, having, order, limit and reduction.
func refine(ctx context.Context, q *search.Query, all []execute.Result) ([]execute.Result, error) {
	if q.Functions != nil || q.Having != nil {
		err := inParts(ctx, len(all), q.Grid.Windows, func(_, first, end int) {
			for i := first; i < end; i++ {
				transform(q, &all[i])
			}
		})
		if err != nil {
			return nil, err
		}
		all = slices.DeleteFunc(all, func(r execute.Result) bool { return r.IsEmpty() })
	}
	if q.SortBy != nil {
		all = sorted(all, q.SortBy, cmp.Or(q.Limit, len(all)))
	}
	for i := 0; q.ReduceTo != "" && i < len(all); i++ {
		r := &all[i]
		value, last := q.ReduceTo.Reduce(r.Windows)
		clear(r.Windows)
		r.Windows[last], r.Exact, r.Counts = eval.Cell{Value: value, Weight: 1}, r.Exact && q.ReduceTo != eval.Avg, false
	}
	return all, nil
}

func transform(q *search.Query, r *execute.Result) {
	for _, call := range q.Functions {
		t := call.Transform()
		t.Apply(r.Windows, call.Argument)
		if r.Exact = r.Exact && t.KeepsIntegers; !t.KeepsUnit {
			r.Unit = ""
		}
	}
	for _, c := range q.Having {
		for i, cell := range r.Windows {
			if !c.Operator.Compare(cell.Value.Float, c.Operands) {
				r.Windows[i] = eval.Cell{}
			}
		}
	}
	r.Counts = false
}

// sorted returns the first results in some orders. Ties keep their places, and NaN comes last.
func sorted(all []execute.Result, orders []search.Order, limit int) []execute.Result {
	type key struct {
		text   string
		number float64
	}
	keys, places := make([]key, len(all)*len(orders)), make([]int, len(all))
	for i := range all {
		places[i] = i
		for j, o := range orders {
			if k := &keys[i*len(orders)+j]; o.Key != "" {
				k.text = all[i].Get(o.Key)
			} else {
				value, _ := o.Function.Reduce(all[i].Windows)
				k.number = significant(value.Float)
			}
		}
	}
	slices.SortFunc(places, func(first, second int) int {
		for j, o := range orders {
			a, b := keys[first*len(orders)+j], keys[second*len(orders)+j]
			order := cmp.Or(strings.Compare(a.text, b.text), cmp.Compare(a.number, b.number))
			if o.Descending || math.IsNaN(a.number) || math.IsNaN(b.number) {
				order = -order
			}
			if order != 0 {
				return order
			}
		}
		return first - second
	})
	kept := make([]execute.Result, min(limit, len(all)))
	for i := range kept {
		kept[i] = all[places[i]]
	}
	return kept
}

// significant rounds away the last bits of a fraction, which depend on the order of a sum, so that they break no tie.
func significant(value float64) float64 {
	const dropped = 12
	if value == math.Trunc(value) || math.IsNaN(value) {
		return value
	}
	return math.Float64frombits((math.Float64bits(value) + 1<<(dropped-1)) >> dropped << dropped)
}

// describe adds the steps of refine.
func describe(x *execute.Explanation, q *search.Query) {
	for _, call := range q.Functions {
		if t := call.Transform(); t.Argument == "" {
			x.Step("apply %s", call.Name)
		} else {
			x.Step("apply %s, with %s %v", call.Name, t.Argument, call.Argument)
		}
	}
	for _, c := range q.Having {
		x.Step("keep the points whose value is %s %v", c.Operator, c.Operands)
	}
	for _, o := range q.SortBy {
		x.Step("sort by %s, %s", cmp.Or(o.Key, string(o.Function)), map[bool]string{false: "ascending", true: "descending"}[o.Descending])
	}
	if q.Limit > 0 {
		x.Step("keep the first %d results", q.Limit)
	}
	if q.ReduceTo != "" {
		x.Step("reduce each result to its %s", q.ReduceTo)
	}
}
