package promstore

import (
	"context"
	"maps"
	"slices"
	"strconv"

	"github.com/ClickHouse/ch-go/proto"
	"github.com/prometheus/prometheus/model/labels"
	"github.com/prometheus/prometheus/promql/parser"
)

// deltaLabel, as "true" or "false" in a selector, keeps only deltas or all else.
const deltaLabel = "__gaugehouse_delta__"

// SumDeltas rewrites each rate and increase whose selector may meet deltas, so
// that those are added up and only the rest is taken as cumulative. It reports
// whether it changed the expression.
func (r *Range) SumDeltas(ctx context.Context, root *parser.Expr) (changed bool, err error) {
	var visit func(e *parser.Expr)
	visit = func(e *parser.Expr) {
		for _, operand := range Operands(*e) {
			visit(operand)
		}
		if name, window := RangeCall(*e); err == nil && (name == "rate" || name == "increase") {
			var has bool
			if has, err = r.hasDeltas(ctx, window.VectorSelector.(*parser.VectorSelector).LabelMatchers); has {
				*e, changed = overBoth(parser.Functions[name], window), true
			}
		}
	}
	visit(root)
	return changed, err
}

func (r *Range) hasDeltas(ctx context.Context, matchers []*labels.Matcher) (has bool, err error) {
	named, err := r.families(ctx, newSelector(matchers))
	if err != nil || len(named) == 0 {
		return false, err
	}
	err = r.each(ctx, r.AnyDeltas(slices.Collect(maps.Keys(named))), func(int) error {
		has = true
		return nil
	}, new(proto.ColUInt8))
	return has, err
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
	join := func(left parser.Expr, op parser.ItemType, right parser.Expr) parser.Expr {
		return &parser.ParenExpr{Expr: &parser.BinaryExpr{LHS: left, Op: op, RHS: right}}
	}
	cumulative, deltas := over(function, false), over(parser.Functions["sum_over_time"], true)
	if function.Name == "rate" {
		deltas = join(deltas, parser.DIV, &parser.NumberLiteral{Val: window.Range.Seconds()})
	}
	return join(join(join(cumulative, parser.ADD, deltas), parser.LOR, cumulative), parser.LOR, deltas)
}
