package promeval

import (
	"github.com/prometheus/prometheus/promql/parser"

	"gitlab.com/gaugehouse/gaugehouse/querysvc/insights/usage"
	"gitlab.com/gaugehouse/gaugehouse/querysvc/promstore"
)

// Grouped returns the labels that any part of the query groups by, joins on or copies.
func (p *Prepared) Grouped() usage.Labels { return appendGrouped(nil, p.statement.Expr) }

func appendGrouped(all usage.Labels, expression parser.Expr) usage.Labels {
	add := func(names ...string) {
		for _, name := range names {
			all = all.With(usage.LabelOf(name))
		}
	}
	switch node := expression.(type) {
	case *parser.AggregateExpr:
		if node.Without {
			all = all.With(usage.EveryLabel)
		} else {
			add(node.Grouping...)
		}
	case *parser.BinaryExpr:
		if matching := node.VectorMatching; matching != nil {
			if add(matching.Include...); matching.On {
				add(matching.MatchingLabels...)
			}
		}
	case *parser.StringLiteral: // Functions such as label_replace take names.
		add(node.Val)
	}
	for _, operand := range promstore.Operands(expression) {
		all = appendGrouped(all, *operand)
	}
	return all
}
