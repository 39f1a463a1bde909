package promeval

import (
	"context"
	"errors"
	"strconv"

	"github.com/prometheus/prometheus/model/labels"
	"github.com/prometheus/prometheus/promql/parser"
	"github.com/prometheus/prometheus/storage"
	"github.com/prometheus/prometheus/util/annotations"

	"gitlab.com/gaugehouse/gaugehouse/internal/eval"
	"gitlab.com/gaugehouse/gaugehouse/querysvc/promstore"
)

// resultLabel numbers a result in the selector that stands for it.
const resultLabel = "__gaugehouse_result__"

// errDeclined leaves an expression to Prometheus's engine, which then also words any error.
var errDeclined = errors.New("declined")

// evaluation is one query. To the engine it is the store, with the results that were computed ahead.
type evaluation struct {
	*Engine
	store    *promstore.Store
	lookback int64
	// declined has the expressions that are not worth another try.
	declined map[parser.Expr]bool
	handed   [][]storage.Series
	// pushed has the selectors and range functions that ClickHouse computes.
	pushed map[parser.Expr]pushed
	// remarks are those of the present try, which become annotations if it succeeds.
	annotations, remarks annotations.Annotations
}

// try returns nil if the expression is the engine's.
func (e *evaluation) try(ctx context.Context, expression parser.Expr, steps eval.Grid) (*table, error) {
	if e.declined[expression] || expression.Type() != parser.ValueTypeVector {
		return nil, nil
	}
	mark := e.store.Turn.Mark()
	e.remarks = nil
	compute := e.compile(expression, steps)
	if compute == nil {
		return nil, nil
	}
	v, err := compute(ctx)
	var result *table
	if err == nil {
		result, err = e.collect(ctx, v)
	}
	if errors.Is(err, errDeclined) {
		e.store.Turn.Rewind(mark)
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	eval.Pause(ctx)
	e.annotations.Merge(e.remarks)
	if !isOrdered(expression) || steps.Windows > 1 {
		result.sort()
	}
	return result, nil
}

// isOrdered reports whether the order of an expression's series may be meant.
func isOrdered(expression parser.Expr) (ordered bool) {
	parser.Inspect(expression, func(node parser.Node, _ []parser.Node) error {
		switch node := node.(type) {
		case *parser.AggregateExpr:
			ordered = ordered || node.Op == parser.TOPK || node.Op == parser.BOTTOMK
		case *parser.Call:
			ordered = ordered || node.Func.Name == "sort" || node.Func.Name == "sort_desc"
		}
		return nil
	})
	return ordered
}

// handOver replaces an expression by a selector of its result.
func (e *evaluation) handOver(expression *parser.Expr, result []storage.Series) {
	// An equality would become a label of absent's result.
	matcher := labels.MustNewMatcher(labels.MatchRegexp, resultLabel, strconv.Itoa(len(e.handed)))
	*expression = &parser.VectorSelector{LabelMatchers: []*labels.Matcher{matcher}, PosRange: (*expression).PositionRange()}
	e.handed = append(e.handed, result)
}

// computeParts hands over what it can of an expression that has no table of its own.
func (e *evaluation) computeParts(ctx context.Context, expression *parser.Expr, steps eval.Grid) error {
	if histograms, done, err := e.tryHistograms(ctx, *expression, steps); err != nil {
		return err
	} else if done {
		e.handOver(expression, histograms)
		return nil
	}
	switch node := (*expression).(type) {
	case *parser.StepInvariantExpr:
		return nil
	case *parser.Call:
		if node.Func.Name == "info" {
			return nil // It looks into its arguments.
		}
	case *parser.SubqueryExpr:
		var ours bool
		if steps, ours = e.stepsOf(node, steps); !ours {
			return nil
		}
	}
	for _, operand := range promstore.Operands(*expression) {
		// Some functions ask more of a selector than its values.
		if _, isSelector := promstore.WithoutParentheses(*operand).(*parser.VectorSelector); isSelector || *operand == nil {
			continue
		}
		result, err := e.try(ctx, *operand, steps)
		if result != nil {
			e.handOver(operand, result.series(steps))
		} else if err == nil {
			err = e.computeParts(ctx, operand, steps)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (t *table) series(steps eval.Grid) (all []storage.Series) {
	for _, r := range t.rows {
		all = append(all, promstore.Computed(r.labels, eval.Grid{First: steps.Time(r.first), Step: steps.Step}, r.values))
	}
	return all
}

// Querier implements storage.Queryable.
func (e *evaluation) Querier(from, to int64) (storage.Querier, error) {
	stored, err := e.store.Querier(from, to)
	return querier{stored, e}, err
}

type querier struct {
	storage.Querier
	of *evaluation
}

func (q querier) Select(ctx context.Context, sorted bool, hints *storage.SelectHints, matchers ...*labels.Matcher) storage.SeriesSet {
	number := -1
	if len(matchers) == 1 && matchers[0].Name == resultLabel {
		number, _ = strconv.Atoi(matchers[0].Value)
	}
	if number < 0 || number >= len(q.of.handed) {
		return q.Querier.Select(ctx, sorted, hints, matchers...)
	}
	return promstore.NewSeriesSet(q.of.handed[number])
}
