package promapi

import (
	"fmt"

	"github.com/prometheus/prometheus/promql/parser"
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
