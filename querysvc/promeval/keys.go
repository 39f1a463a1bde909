package promeval

import (
	"context"
	"slices"

	"github.com/prometheus/prometheus/model/labels"
	"github.com/prometheus/prometheus/promql/parser"

	"gitlab.com/gaugehouse/gaugehouse/internal/index"
	"gitlab.com/gaugehouse/gaugehouse/querysvc/promstore"
)

// translateKeys lets a query group and match by an attribute's own key. A name
// stays as it is if the query's series have it, or the query may make it.
func translateKeys(ctx context.Context, expression parser.Expr, open func(...[]*labels.Matcher) (*promstore.Range, error)) error {
	var keys []*string
	var known []string
	note := func(names []string) {
		for i, name := range names {
			if label := index.AskedName(name); label != name && label != "" {
				keys = append(keys, &names[i])
			}
		}
	}
	parser.Inspect(expression, func(node parser.Node, _ []parser.Node) error {
		switch node := node.(type) {
		case *parser.StringLiteral:
			known = append(known, node.Val)
		case *parser.AggregateExpr:
			note(node.Grouping)
		case *parser.BinaryExpr:
			if node.VectorMatching != nil {
				note(node.VectorMatching.MatchingLabels)
				note(node.VectorMatching.Include)
			}
		}
		return nil
	})
	if len(keys) == 0 {
		return nil
	}
	for _, matchers := range parser.ExtractSelectors(expression) {
		read, err := open(matchers)
		if err != nil {
			return err
		}
		names, _, err := read.LabelNames(ctx, nil, matchers...)
		if err != nil {
			return err
		}
		known = append(known, names...)
	}
	for _, key := range keys {
		if !slices.Contains(known, *key) {
			*key = index.AskedName(*key)
		}
	}
	return nil
}
