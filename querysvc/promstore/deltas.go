package promstore

import (
	"context"
	"slices"
	"strconv"

	"github.com/prometheus/prometheus/model/labels"
	"github.com/prometheus/prometheus/promql/parser"
)

// deltaLabel, as "true" or "false" in a selector, keeps only deltas or all else.
const deltaLabel = "__gaugehouse_delta__"

// SumDeltas rewrites each rate and increase whose selector may meet deltas, so
// that those are added up and only the rest is taken as cumulative.
func (r *Range) SumDeltas(ctx context.Context, root *parser.Expr) (err error) {
	var visit func(e *parser.Expr)
	visit = func(e *parser.Expr) {
		for _, operand := range Operands(*e) {
			visit(operand)
		}
		if name, window := RangeCall(*e); err == nil && (name == "rate" || name == "increase") {
			var has bool
			if has, err = r.hasDeltas(ctx, window.VectorSelector.(*parser.VectorSelector).LabelMatchers); has {
				*e = overBoth(parser.Functions[name], window)
			}
		}
	}
	visit(root)
	return err
}

func (r *Range) hasDeltas(ctx context.Context, matchers []*labels.Matcher) (bool, error) {
	r, err := r.sideFor(matchers)
	if err != nil {
		return false, err
	}
	sel := newSelector(matchers)
	of, err := r.named(ctx, sel)
	if err != nil || len(of.metrics) == 0 {
		return false, err
	}
	from, _ := r.tierFor(sel)
	return from.HasDeltas(ctx, of.metrics)
}

// overBoth returns (cumulative + deltas or cumulative or deltas), since a window may hold either or both.
func overBoth(function *parser.Function, window *parser.MatrixSelector) parser.Expr {
	over := func(f *parser.Function, deltas bool) parser.Expr {
		selector := *window.VectorSelector.(*parser.VectorSelector)
		selector.LabelMatchers = append(slices.Clip(selector.LabelMatchers), labels.MustNewMatcher(labels.MatchEqual, deltaLabel, strconv.FormatBool(deltas)))
		only := *window
		only.VectorSelector = &selector
		return &parser.Call{Func: f, Args: parser.Expressions{&only}}
	}
	// The engine keeps its state in the nodes, so each place needs its own.
	cumulative := func() parser.Expr { return over(function, false) }
	deltas := func() parser.Expr {
		sum := over(parser.Functions["sum_over_time"], true)
		if function.Name == "rate" {
			return Join(sum, parser.DIV, &parser.NumberLiteral{Val: window.Range.Seconds()})
		}
		return sum
	}
	return Join(Join(Join(cumulative(), parser.ADD, deltas()), parser.LOR, cumulative()), parser.LOR, deltas())
}
