package promstore

import "github.com/prometheus/prometheus/promql/parser"

// Operands returns where the operands of an expression are kept.
func Operands(e parser.Expr) (all []*parser.Expr) {
	switch e := e.(type) {
	case *parser.AggregateExpr:
		return []*parser.Expr{&e.Expr, &e.Param}
	case *parser.BinaryExpr:
		return []*parser.Expr{&e.LHS, &e.RHS}
	case *parser.ParenExpr:
		return []*parser.Expr{&e.Expr}
	case *parser.SubqueryExpr:
		return []*parser.Expr{&e.Expr}
	case *parser.StepInvariantExpr:
		return []*parser.Expr{&e.Expr}
	case *parser.UnaryExpr:
		return []*parser.Expr{&e.Expr}
	case *parser.Call:
		for i := range e.Args {
			all = append(all, &e.Args[i])
		}
	}
	return all
}

// RangeCall returns the name and the argument of a function of one range selector, or "".
func RangeCall(e parser.Expr) (string, *parser.MatrixSelector) {
	if call, is := WithoutParentheses(e).(*parser.Call); is && len(call.Args) == 1 {
		if window, is := WithoutParentheses(call.Args[0]).(*parser.MatrixSelector); is {
			return call.Func.Name, window
		}
	}
	return "", nil
}

// WithoutParentheses returns what they hold.
func WithoutParentheses(e parser.Expr) parser.Expr {
	if paren, is := e.(*parser.ParenExpr); is {
		return WithoutParentheses(paren.Expr)
	}
	return e
}

// Join returns an operation on two vectors that matches by all labels.
func Join(left parser.Expr, op parser.ItemType, right parser.Expr) parser.Expr {
	matching := &parser.VectorMatching{}
	if op.IsSetOperator() {
		matching.Card = parser.CardManyToMany
	}
	return &parser.BinaryExpr{LHS: left, Op: op, RHS: right, VectorMatching: matching}
}
