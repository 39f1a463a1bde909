package promeval

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/prometheus/prometheus/promql/parser"

	"gitlab.com/gaugehouse/gaugehouse/internal/aggregation"
	"gitlab.com/gaugehouse/gaugehouse/querysvc/promstore"
	"gitlab.com/gaugehouse/gaugehouse/schema"
)

// take rewrites the query for a path.
func (s *site) take(ctx context.Context, store *promstore.Store, path aggregation.Stretch) error {
	switch path.Path {
	case aggregation.Plain:
		return nil
	case aggregation.Raw:
		s.selector.LabelMatchers = promstore.OnSide(s.selector.LabelMatchers, schema.Raw)
		return nil
	}
	if err := store.SyncAggregates(ctx, s.Metrics, path.From(), path.To()); err != nil {
		return err
	}
	main, err := store.Range(int64(path.From())+1, int64(path.To()), s.selector.LabelMatchers)
	if err != nil {
		return err
	}
	r := rewrite{site: s, Stretch: path}
	if r.hasPlain, err = main.Names(ctx, s.selector.LabelMatchers); err != nil {
		return err
	}
	if path.Path == aggregation.Aggregate {
		*s.group = r.ofGroups()
		return nil
	}
	if _, isWindow := (*s.leaf).(*parser.MatrixSelector); isWindow && r.hasPlain {
		return fmt.Errorf("%w: a bare range cannot show an aggregate beside other series", aggregation.ErrDiscarded)
	}
	*s.leaf = r.ofSeries()
	return nil
}

// rewrite builds new nodes throughout, as the engine keeps its state in them.
type rewrite struct {
	*site
	aggregation.Stretch
	// hasPlain says that the main store has some of the selector's metrics too.
	hasPlain bool
}

// on copies an expression that leads down to the selector, for a read of a side.
func (r rewrite) on(side schema.Side, expression parser.Expr) parser.Expr {
	var copied parser.Expr
	switch node := expression.(type) {
	case *parser.VectorSelector:
		selector := *node
		if node == r.selector {
			selector.LabelMatchers = promstore.OnSide(node.LabelMatchers, side)
		}
		return &selector
	case *parser.MatrixSelector:
		window := *node
		window.VectorSelector = r.on(side, node.VectorSelector)
		return &window
	case *parser.ParenExpr:
		copied = new(*node)
	case *parser.BinaryExpr:
		copied = new(*node)
	case *parser.Call:
		call := *node
		call.Args, copied = slices.Clone(node.Args), &call
	default:
		return expression
	}
	for _, operand := range promstore.Operands(copied) {
		*operand = r.on(side, *operand)
	}
	if name, window := promstore.RangeCall(copied); name == "rate" && side != schema.Main {
		// A range that cut an interval would hold one more of the aggregate's points at some steps than at others.
		var every time.Duration
		for _, rule := range r.Rules {
			every = max(every, time.Duration(rule.Interval))
		}
		window.Range = max(window.Range.Round(every), every)
	}
	return copied
}

func (r rewrite) ofSeries() parser.Expr {
	side := schema.Sums
	if r.areGauges {
		side = schema.Lasts
	}
	own := r.on(side, *r.leaf)
	if !r.hasPlain {
		return own
	} else if name, _ := promstore.RangeCall(own); name == "absent_over_time" {
		return promstore.Join(r.on(schema.Main, *r.leaf), parser.LAND, own)
	}
	return promstore.Join(r.on(schema.Main, *r.leaf), parser.LOR, own)
}

func (r rewrite) ofGroups() parser.Expr {
	around := (*r.group).(*parser.AggregateExpr)
	switch around.Op {
	case parser.COUNT:
		return r.joined(around.Expr, parser.COUNT, schema.Counts, parser.SUM)
	case parser.AVG:
		return promstore.Join(r.joined(around.Expr, parser.SUM, r.side, parser.SUM), parser.DIV, r.joined(*r.leaf, parser.COUNT, schema.Counts, parser.SUM))
	}
	return r.joined(around.Expr, around.Op, r.side, around.Op)
}

// markLabel keeps the groups of an aggregate apart from those of the main store until they are joined.
const markLabel = "__gaugehouse_aggregate__"

// joined aggregates an expression on the main store by one operator, and on a side by another, which also joins the two.
func (r rewrite) joined(of parser.Expr, plainOp parser.ItemType, side schema.Side, op parser.ItemType) parser.Expr {
	aggregate := func(op parser.ItemType, of parser.Expr) *parser.AggregateExpr {
		a := *(*r.group).(*parser.AggregateExpr)
		a.Op, a.Expr, a.Grouping = op, of, slices.Clone(a.Grouping)
		return &a
	}
	own := aggregate(op, r.on(side, of))
	if !r.hasPlain {
		return own
	}
	plain := aggregate(plainOp, r.on(schema.Main, of))
	if r.Overlaps {
		return promstore.Join(plain, parser.LOR, own)
	}
	marked := &parser.Call{Func: parser.Functions["label_replace"], Args: parser.Expressions{own}}
	for _, text := range []string{markLabel, "true", "", ""} {
		marked.Args = append(marked.Args, &parser.StringLiteral{Val: text})
	}
	both := aggregate(op, promstore.Join(plain, parser.LOR, marked))
	if both.Without {
		both.Grouping = append(both.Grouping, markLabel)
	}
	return both
}
