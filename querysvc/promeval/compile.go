package promeval

import (
	"context"
	"errors"

	"github.com/prometheus/prometheus/promql/parser"

	"gitlab.com/gaugehouse/gaugehouse/internal/eval"
)

// step computes an expression's vector. It may find that it must decline.
type step func(ctx context.Context) (vector, error)

// compile returns nil for an expression that has a part which we do not compute.
func (e *evaluation) compile(expression parser.Expr, steps eval.Grid) step {
	var compute step
	switch node := expression.(type) {
	case *parser.ParenExpr:
		compute = e.compile(node.Expr, steps)
	case *parser.VectorSelector:
		compute = e.selector(node, e.lookback, over{RangeFunction: eval.LatestValue, isSelector: true}, steps)
	case *parser.Call:
		compute = e.call(node, steps)
	case *parser.AggregateExpr:
		compute = e.aggregation(node, steps)
	case *parser.BinaryExpr:
		compute = e.binary(node, steps)
	case *parser.UnaryExpr:
		if compute = e.compile(node.Expr, steps); node.Op == parser.SUB {
			compute = e.eachValue(compute, steps, func(v float64) float64 { return -v })
		}
	case *parser.StepInvariantExpr:
		if call, is := node.Expr.(*parser.Call); is && call.Func.Name == "vector" {
			compute = e.call(call, steps)
		}
	}
	if compute == nil {
		e.declined[expression] = true
		return nil
	}
	return func(ctx context.Context) (vector, error) {
		v, err := compute(ctx)
		if errors.Is(err, errDeclined) {
			e.declined[expression] = true
		}
		return v, err
	}
}

// then goes on from a step's vector, and is nil if the step is.
func (s step) then(next func(ctx context.Context, v vector) (vector, error)) step {
	if s == nil {
		return nil
	}
	return func(ctx context.Context) (vector, error) {
		v, err := s(ctx)
		if err != nil {
			return vector{}, err
		}
		return next(ctx, v)
	}
}

// constant returns the value of a scalar that is the same at every step.
func constant(expression parser.Expr) (float64, bool) {
	switch node := expression.(type) {
	case *parser.NumberLiteral:
		return node.Val, true
	case *parser.ParenExpr:
		return constant(node.Expr)
	case *parser.StepInvariantExpr:
		return constant(node.Expr)
	case *parser.UnaryExpr:
		v, is := constant(node.Expr)
		if node.Op == parser.SUB {
			v = -v
		}
		return v, is
	case *parser.BinaryExpr:
		if operate := arithmetic[node.Op]; operate != nil {
			if left, is := constant(node.LHS); is {
				right, is := constant(node.RHS)
				return operate(left, right), is
			}
		}
	}
	return 0, false
}

// constants returns the values of all the expressions, if each has one.
func constants(expressions []parser.Expr) (values []float64, are bool) {
	for _, expression := range expressions {
		v, is := constant(expression)
		if !is {
			return nil, false
		}
		values = append(values, v)
	}
	return values, true
}

// isLevel reports whether a quantile needs no warning.
func isLevel(v float64) bool { return v >= 0 && v <= 1 }
