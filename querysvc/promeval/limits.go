package promeval

import (
	"fmt"

	"github.com/prometheus/prometheus/promql/parser"

	"gitlab.com/gaugehouse/gaugehouse/querysvc/execute"
	"gitlab.com/gaugehouse/gaugehouse/querysvc/promstore"
)

// stepLimit bounds a query's subqueries together. The engine takes memory for each step before it counts a sample.
const stepLimit = 10_000_000

var errTooManySteps = fmt.Errorf("%w: its subqueries have more than %d steps; use longer steps or shorter ranges", execute.ErrTooLarge, stepLimit)

// subquerySteps counts those within an expression, whose own first and last step are some milliseconds apart.
func (e *Engine) subquerySteps(expression parser.Expr, span int64) (steps int64) {
	switch node := expression.(type) {
	case *parser.StepInvariantExpr:
		span = 0
	case *parser.SubqueryExpr:
		span += node.Range.Milliseconds()
		steps = min(span/max(e.stepOf(node), 1), stepLimit+1)
	}
	for _, operand := range promstore.Operands(expression) {
		steps += e.subquerySteps(*operand, span)
	}
	return steps
}

// stepOf returns a subquery's, in milliseconds.
func (e *Engine) stepOf(node *parser.SubqueryExpr) int64 {
	if node.Step == 0 {
		return e.options.NoStepSubqueryIntervalFn(node.Range.Milliseconds())
	}
	return node.Step.Milliseconds()
}
