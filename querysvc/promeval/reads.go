package promeval

import (
	"time"

	"github.com/prometheus/prometheus/promql/parser"

	"gitlab.com/gaugehouse/gaugehouse/querysvc/promstore"
)

// Range returns the longer of the query's own range and its longest window.
// So a dashboard of one day passes a limit of one day, whatever it looks back at.
func (p *Prepared) Range() time.Duration {
	longest := max(p.statement.End.Sub(p.statement.Start), longestWindow(p.statement.Expr))
	if p.query.Lookback > p.engine.options.LookbackDelta {
		return max(longest, p.query.Lookback)
	}
	return longest
}

func longestWindow(expression parser.Expr) (longest time.Duration) {
	for _, operand := range promstore.Operands(expression) {
		longest = max(longest, longestWindow(*operand))
	}
	switch node := expression.(type) {
	case *parser.MatrixSelector:
		return node.Range
	case *parser.SubqueryExpr:
		return max(longest+node.Range, node.Range) // The sum may overflow.
	}
	return longest
}

// Metrics returns all the names that the query reads, or nil if they cannot be listed.
func (p *Prepared) Metrics() []string {
	return promstore.MetricNames(parser.ExtractSelectors(p.statement.Expr))
}
