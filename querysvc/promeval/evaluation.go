// Package promeval computes PromQL's costliest common shape, an aggregation of
// a range function, over flat arrays and on every core. Prometheus's engine
// then reads the groups as if they were stored series, and does the rest.
package promeval

import (
	"context"
	"math"
	"strconv"

	"github.com/prometheus/prometheus/model/labels"
	"github.com/prometheus/prometheus/model/value"
	"github.com/prometheus/prometheus/promql/parser"
	"github.com/prometheus/prometheus/storage"

	"gitlab.com/gaugehouse/gaugehouse/internal/eval"
	"gitlab.com/gaugehouse/gaugehouse/querysvc/promstore"
	"gitlab.com/gaugehouse/gaugehouse/schema"
)

// resultLabel numbers a result in the selector that stands for it.
const resultLabel = "__gaugehouse_result__"

// Evaluation is one query's store, with the results that were computed ahead.
type Evaluation struct {
	store   *promstore.Store
	steps   eval.Grid
	results map[string][]*group
	cells   int
}

// New returns an evaluation at the steps of a statement.
func New(store *promstore.Store, statement *parser.EvalStmt) *Evaluation {
	start, step := statement.Start.UnixMilli(), max(statement.Interval.Milliseconds(), 1)
	return &Evaluation{store: store, results: map[string][]*group{}, steps: eval.Grid{
		First: schema.UnixMilli(start), Step: step, Windows: int((statement.End.UnixMilli()-start)/step) + 1,
	}}
}

// Computed counts the aggregations that were replaced.
func (e *Evaluation) Computed() int { return len(e.results) }

// Compute replaces each aggregation that it can compute by a selector of its result.
func (e *Evaluation) Compute(ctx context.Context, expression *parser.Expr) error {
	if _, hasOtherSteps := (*expression).(*parser.SubqueryExpr); hasOtherSteps {
		return nil
	}
	if a := recognise(*expression); a != nil {
		groups, done, err := e.run(ctx, a)
		if done {
			number := strconv.Itoa(len(e.results))
			e.results[number] = groups
			// An equality would become a label of absent's result.
			*expression = &parser.VectorSelector{LabelMatchers: []*labels.Matcher{labels.MustNewMatcher(labels.MatchRegexp, resultLabel, number)}}
		}
		return err
	}
	for _, operand := range promstore.Operands(*expression) {
		if err := e.Compute(ctx, operand); err != nil {
			return err
		}
	}
	return nil
}

// Querier implements storage.Queryable.
func (e *Evaluation) Querier(from, to int64) (storage.Querier, error) {
	stored, err := e.store.Querier(from, to)
	return querier{stored, e}, err
}

type querier struct {
	storage.Querier
	of *Evaluation
}

func (q querier) Select(ctx context.Context, sorted bool, hints *storage.SelectHints, matchers ...*labels.Matcher) storage.SeriesSet {
	if len(matchers) != 1 || matchers[0].Name != resultLabel {
		return q.Querier.Select(ctx, sorted, hints, matchers...)
	}
	var all []storage.Series
	for _, g := range q.of.results[matchers[0].Value] {
		all = append(all, promstore.Computed(g.labels, q.of.steps, func(step int) float64 {
			if g.windows[step].Weight == 0 {
				// Or the engine would look back to the step before.
				return math.Float64frombits(value.StaleNaN)
			}
			return g.windows[step].Value.Float
		}))
	}
	return promstore.NewSeriesSet(all)
}
