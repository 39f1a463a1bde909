package promeval

import (
	"slices"
	"time"

	"github.com/prometheus/common/model"
	"github.com/prometheus/prometheus/model/labels"
	"github.com/prometheus/prometheus/promql/parser"

	"gitlab.com/gaugehouse/gaugehouse/internal/aggregation"
	"gitlab.com/gaugehouse/gaugehouse/internal/eval"
	"gitlab.com/gaugehouse/gaugehouse/internal/gatekeeper"
	"gitlab.com/gaugehouse/gaugehouse/querysvc/promstore"
	"gitlab.com/gaugehouse/gaugehouse/schema"
)

// addsFrom is how many of a rule's intervals a rate must span for the rule's beginning to be lost in it.
const addsFrom = 30

// site is a selector of aggregated metrics, with what the query makes of it.
type site struct {
	aggregation.Question
	selector *parser.VectorSelector
	// leaf holds the selector or, if it has a range, the function of that.
	leaf *parser.Expr
	// window is the selector's range, or else the look-back.
	window time.Duration
	// reach is what the first step reads.
	reach
	// group is nil unless an aggregate can stand for the raw series in it. It then holds the aggregation around the leaf.
	group *parser.Expr
	side  schema.Side
	// areGauges says that no metric is a counter or a distribution.
	areGauges bool
}

// reach is how far before a step a part of a query reads: from offset+length, not included, to offset.
type reach struct {
	offset, length time.Duration
	// isPinned says that @ has it read the same time at every step.
	isPinned bool
}

type siteFinder struct {
	store    *promstore.Store
	lookback time.Duration
	sites    []*site
	// anyPinned says that some part of the query has @, whatever it reads.
	anyPinned bool
}

// visit takes, as group, the aggregation of which the expression is a linear part, if there is one.
func (f *siteFinder) visit(at, group *parser.Expr, r reach) {
	switch node := (*at).(type) {
	case *parser.VectorSelector:
		f.add(at, group, node, f.lookback, r)
		return
	case *parser.MatrixSelector:
		f.add(at, nil, node.VectorSelector.(*parser.VectorSelector), node.Range, r)
		return
	case *parser.Call:
		if place, window := windowOf(node); window != nil {
			// The others come first, since the call may be copied with them.
			for i := range node.Args {
				if i != place {
					f.visit(&node.Args[i], nil, r)
				}
			}
			f.add(at, group, window.VectorSelector.(*parser.VectorSelector), window.Range, r)
			return
		}
	case *parser.SubqueryExpr:
		r = reach{r.offset + node.OriginalOffset, r.length + node.Range, r.isPinned || node.Timestamp != nil}
		f.anyPinned = f.anyPinned || r.isPinned
	}
	for _, operand := range promstore.Operands(*at) {
		switch node, isAggregation := (*at).(*parser.AggregateExpr); {
		case *operand == nil:
		case isAggregation && operand == &node.Expr:
			f.visit(operand, at, r)
		case operand == linearOperand(*at):
			f.visit(operand, group, r)
		default:
			f.visit(operand, nil, r)
		}
	}
}

// windowOf returns a function's range selector, if it has one, and its place among the arguments.
func windowOf(call *parser.Call) (int, *parser.MatrixSelector) {
	for place, argument := range call.Args {
		if window, is := promstore.WithoutParentheses(argument).(*parser.MatrixSelector); is {
			return place, window
		}
	}
	return 0, nil
}

// linearOperand returns the one, if any, of which an expression is a positive multiple or a part.
func linearOperand(expression parser.Expr) *parser.Expr {
	isFactor := func(e parser.Expr) bool {
		v, is := constant(e)
		return is && v > 0
	}
	switch node := expression.(type) {
	case *parser.ParenExpr:
		return &node.Expr
	case *parser.Call:
		if node.Func.Name == "histogram_count" || node.Func.Name == "histogram_sum" {
			return &node.Args[0]
		}
	case *parser.BinaryExpr:
		if (node.Op == parser.MUL || node.Op == parser.DIV) && isFactor(node.RHS) {
			return &node.LHS
		} else if node.Op == parser.MUL && isFactor(node.LHS) {
			return &node.RHS
		}
	}
	return nil
}

func (f *siteFinder) add(leaf, group *parser.Expr, selector *parser.VectorSelector, window time.Duration, r reach) {
	f.anyPinned = f.anyPinned || selector.Timestamp != nil
	named := f.store.Aggregated(selector.LabelMatchers)
	if len(named.Metrics) == 0 {
		return
	}
	s := &site{
		Question: aggregation.Question{Metrics: named.Metrics, RawFrom: named.RawFrom}, selector: selector, leaf: leaf, window: window,
		reach:     reach{r.offset + selector.OriginalOffset, r.length + window, r.isPinned || selector.Timestamp != nil},
		areGauges: !slices.ContainsFunc(named.Metrics, func(m *aggregation.Metric) bool { return m.Type.Monotonic() }),
	}
	for _, m := range selector.LabelMatchers {
		if s.Keys = append(s.Keys, m.Name); m.Type == labels.MatchEqual && m.Name != model.MetricNameLabel && m.Name != model.BucketLabel {
			s.Fix(m.Name, m.Value)
		}
	}
	var function string
	if call, is := (*leaf).(*parser.Call); is {
		function = call.Func.Name
	}
	hasGauges := slices.ContainsFunc(named.Metrics, func(m *aggregation.Metric) bool { return !m.Type.Monotonic() })
	s.TakesRises = hasGauges && slices.Contains([]string{"rate", "irate", "increase"}, function)
	var around *parser.AggregateExpr
	if group != nil {
		if around = (*group).(*parser.AggregateExpr); !around.Without {
			s.Keys = append(s.Keys, around.Grouping...)
		}
		if s.side = sideFor(around.Op, function, !hasGauges && !named.HasQuantiles, s.areGauges); around.Op == parser.COUNT && promstore.WithoutParentheses(around.Expr) != *leaf {
			s.side = schema.Main
		}
	}
	if s.side != schema.Main && !selector.Anchored && !selector.Smoothed {
		s.group = group
	}
	s.Keys = slices.DeleteFunc(s.Keys, func(key string) bool { return key == gatekeeper.ProjectLabel && f.store.IsAcross() })
	s.Suits = func(rule *aggregation.Rule) bool {
		every := time.Duration(rule.Interval)
		return s.group != nil && (!around.Without || rule.DropsOnly(around.Grouping)) && window >= every && (function != "increase" || window%every == 0)
	}
	s.Adds = func(rule *aggregation.Rule) bool {
		return s.side == schema.Mins || s.side == schema.Maxes || !s.areGauges && (rule.Discard || window >= addsFrom*time.Duration(rule.Interval))
	}
	f.sites = append(f.sites, s)
}

// sideFor returns the side on which an aggregation of a function, or of a bare selector, gives what the raw series would.
func sideFor(op parser.ItemType, function string, areCounters, areGauges bool) schema.Side {
	isLast := function == "" || function == "last_over_time"
	switch {
	case areCounters && op == parser.SUM && (function == "rate" || function == "increase"):
		return schema.Sums
	case !areGauges:
	case op == parser.MIN && function == "min_over_time":
		return schema.Mins
	case op == parser.MAX && function == "max_over_time":
		return schema.Maxes
	case op == parser.COUNT && isLast:
		return schema.Counts
	case op != parser.SUM && op != parser.AVG:
	case isLast:
		return schema.Lasts
	case function == "avg_over_time":
		return schema.Sums
	}
	return schema.Main
}

// windows returns what the site reads at each of a query's steps.
func (s *site) windows(steps eval.Grid) eval.Grid {
	return windows(steps, s.offset.Milliseconds(), s.length.Milliseconds())
}
