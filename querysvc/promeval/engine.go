// Package promeval evaluates PromQL. It computes the common shapes itself, over
// flat arrays and on every core. Prometheus's engine reads those results as if
// they were stored series, and does whatever remains.
package promeval

import (
	"context"
	"errors"
	"time"

	"github.com/prometheus/prometheus/promql"
	"github.com/prometheus/prometheus/promql/parser"
	"github.com/prometheus/prometheus/util/annotations"

	"gitlab.com/gaugehouse/gaugehouse/ingester/hot"
	"gitlab.com/gaugehouse/gaugehouse/internal/eval"
	"gitlab.com/gaugehouse/gaugehouse/querysvc/promstore"
	"gitlab.com/gaugehouse/gaugehouse/schema"
)

// Share is how much of a query our evaluator computed.
type Share string

// The shares.
const (
	Whole   Share = "whole"
	Part    Share = "part"
	Nothing Share = "nothing"
)

// Engine runs queries. Any number may run at once.
type Engine struct {
	rest         *promql.Engine
	subqueryStep func(rangeMillis int64) int64
	maxSamples   int
}

// NewEngine takes the options of Prometheus's engine.
func NewEngine(options promql.EngineOpts) *Engine {
	return &Engine{rest: promql.NewEngine(options), subqueryStep: options.NoStepSubqueryIntervalFn, maxSamples: options.MaxSamples}
}

// Query is an instant query if its step is 0.
type Query struct {
	Text       string
	Start, End time.Time
	Step       time.Duration
	// Lookback is the engine's if it is 0.
	Lookback time.Duration
	// EngineOnly leaves everything to Prometheus's engine, against which tests check ours.
	EngineOnly bool
}

// Result is an answer.
type Result struct {
	Value       parser.Value
	Annotations annotations.Annotations
	Share       Share
}

// SyntaxError is that of a query that cannot be parsed or prepared.
type SyntaxError struct{ error }

func (e SyntaxError) Unwrap() error { return e.error }

// Run answers a query.
func (e *Engine) Run(ctx context.Context, store *promstore.Store, q Query) (Result, error) {
	result, err := e.run(ctx, store, q)
	if errors.Is(err, hot.ErrMoved) {
		store.Hot = nil
		return e.run(ctx, store, q)
	}
	return result, err
}

func (e *Engine) run(ctx context.Context, store *promstore.Store, q Query) (_ Result, err error) {
	ev := &evaluation{Engine: e, store: store, declined: map[parser.Expr]bool{}}
	options := promql.NewPrometheusQueryOpts(false, q.Lookback, nil)
	var prepared promql.Query
	if q.Step == 0 {
		prepared, err = e.rest.NewInstantQuery(ctx, ev, options, q.Text, q.Start)
	} else {
		prepared, err = e.rest.NewRangeQuery(ctx, ev, options, q.Text, q.Start, q.End, q.Step)
	}
	if err != nil {
		return Result{}, SyntaxError{err}
	}
	statement := prepared.Statement().(*parser.EvalStmt)
	if e.subquerySteps(statement.Expr, statement.End.UnixMilli()-statement.Start.UnixMilli()) > stepLimit {
		return Result{}, errTooManySteps
	}
	ev.lookback = statement.LookbackDelta.Milliseconds()
	whole := func() (*promstore.Range, error) { return store.Range(promql.FindMinMaxTime(statement)) }
	if err := translateKeys(ctx, statement.Expr, whole); err != nil {
		return Result{}, err
	}
	start, step := statement.Start.UnixMilli(), max(statement.Interval.Milliseconds(), 1)
	steps := eval.Grid{First: schema.UnixMilli(start), Step: step, Windows: int((statement.End.UnixMilli()-start)/step) + 1}

	if !q.EngineOnly {
		answer, err := ev.try(ctx, statement.Expr, steps)
		if answer != nil {
			if q.Step != 0 && steps.Windows == 1 {
				answer.sort() // A matrix is always in the order of its labels.
			}
			return Result{Value: answer.value(steps, q.Step == 0), Annotations: ev.annotations, Share: Whole}, nil
		}
		if err == nil {
			err = ev.computeParts(ctx, &statement.Expr, steps)
		}
		if err != nil {
			return Result{}, err
		}
	}
	read, err := whole()
	if err == nil {
		err = read.SumDeltas(ctx, &statement.Expr)
	}
	if err != nil {
		return Result{}, err
	}
	// The query is not closed, since that would give the result's memory to another.
	rest := prepared.Exec(ctx)
	result := Result{Value: rest.Value, Annotations: rest.Warnings.Merge(ev.annotations), Share: Nothing}
	if len(ev.handed) > 0 {
		result.Share = Part
	}
	return result, rest.Err
}
