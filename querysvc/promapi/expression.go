package promapi

import (
	"fmt"

	"github.com/prometheus/prometheus/promql/parser"

	"gitlab.com/gaugehouse/gaugehouse/querysvc/promstore"
)

// Parsing cannot be cancelled, and its time grows with the square of the nesting.
const (
	maxExpressionBytes = 128 << 10
	maxTokens          = 5000
)

// checkSize bounds the texts of a parameter together, before they are parsed.
func (c *call) checkSize(name string) error {
	if err := CheckSize(c.request.Form[name]...); err != nil {
		return invalid(name, "%w", err)
	}
	return nil
}

// CheckSize refuses expressions that together are too large to parse.
func CheckSize(texts ...string) error {
	bytes, tokens := 0, 0
	for _, text := range texts {
		if bytes += len(text); bytes > maxExpressionBytes {
			return fmt.Errorf("it is over the limit of %d bytes", maxExpressionBytes)
		}
		var item parser.Item
		for lexer := parser.Lex(text); item.Typ != parser.EOF && item.Typ != parser.ERROR; tokens++ {
			if lexer.NextItem(&item); tokens > maxTokens {
				return fmt.Errorf("it has more than %d names, numbers and operators", maxTokens)
			}
		}
	}
	return nil
}

func (c *call) expression() (parser.Expr, error) {
	if err := c.checkSize("query"); err != nil {
		return nil, err
	}
	expression, err := c.api.parser.ParseExpr(c.request.Form.Get("query"))
	if err != nil {
		return nil, invalid("query", "%w", err)
	}
	return expression, nil
}

// normalise readies an expression to be rewritten and printed, given the
// engine's copy, in which ranges such as [2m+3m] are worked out. It reports
// whether it changed the meaning, by translating an attribute's key to its label.
func normalise(expression, resolved parser.Expr) (translated bool) {
	var ranges []*parser.MatrixSelector
	parser.Inspect(resolved, func(node parser.Node, _ []parser.Node) error {
		if window, is := node.(*parser.MatrixSelector); is {
			ranges = append(ranges, window)
		}
		return nil
	})
	translate := func(names []string) {
		for i, name := range names {
			if label := promstore.AskedName(name); label != name && label != "" {
				names[i], translated = label, true
			}
		}
	}
	parser.Inspect(expression, func(node parser.Node, _ []parser.Node) error {
		switch node := node.(type) {
		case *parser.MatrixSelector:
			node.Range, node.RangeExpr, ranges = ranges[0].Range, nil, ranges[1:]
		case *parser.NumberLiteral:
			node.Duration = false // As a duration it would print rounded.
		case *parser.AggregateExpr:
			translate(node.Grouping)
		case *parser.BinaryExpr:
			if node.VectorMatching != nil {
				translate(node.VectorMatching.MatchingLabels)
				translate(node.VectorMatching.Include)
			}
		}
		return nil
	})
	return translated
}
