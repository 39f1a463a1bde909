// Package promeval evaluates PromQL. It computes the common shapes itself, over
// flat arrays and on every core. Prometheus's engine reads those results as if
// they were stored series, and does whatever remains.
package promeval

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/prometheus/prometheus/model/labels"
	"github.com/prometheus/prometheus/promql"
	"github.com/prometheus/prometheus/promql/parser"
	"github.com/prometheus/prometheus/util/annotations"

	"gitlab.com/gaugehouse/gaugehouse/ingester/hot"
	"gitlab.com/gaugehouse/gaugehouse/querysvc/promstore"
	"gitlab.com/gaugehouse/gaugehouse/querysvc/pushdown"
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
	options promql.EngineOpts
	// preparer runs nothing. bounded has the engines that do, by their most samples.
	preparer *promql.Engine
	bounded  sync.Map
}

// NewEngine takes the options of Prometheus's engine. A query's turn stands in for their MaxSamples.
func NewEngine(options promql.EngineOpts) *Engine {
	return &Engine{options: options, preparer: promql.NewEngine(options)}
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
	// ReadsLake says that it needed the raw points of an aggregated metric.
	ReadsLake bool
}

// SyntaxError is that of a query that cannot be parsed or prepared.
type SyntaxError struct{ error }

func (e SyntaxError) Unwrap() error { return e.error }

// Prepared is a query that has been parsed. It runs once.
type Prepared struct {
	engine    *Engine
	query     Query
	statement *parser.EvalStmt
	// isStretch says that it is some of another's steps, which take one path.
	isStretch bool
}

// Prepare reads no data.
func (e *Engine) Prepare(ctx context.Context, q Query) (_ *Prepared, err error) {
	options := promql.NewPrometheusQueryOpts(false, q.Lookback, nil)
	var prepared promql.Query
	if q.Step == 0 {
		prepared, err = e.preparer.NewInstantQuery(ctx, nil, options, q.Text, q.Start)
	} else {
		prepared, err = e.preparer.NewRangeQuery(ctx, nil, options, q.Text, q.Start, q.End, q.Step)
	}
	if err != nil {
		return nil, SyntaxError{err}
	}
	statement := prepared.Statement().(*parser.EvalStmt)
	if e.subquerySteps(statement.Expr, statement.End.UnixMilli()-statement.Start.UnixMilli()) > stepLimit {
		return nil, errTooManySteps
	}
	return &Prepared{engine: e, query: q, statement: statement}, nil
}

// Run prepares a query and answers it.
func (e *Engine) Run(ctx context.Context, store *promstore.Store, q Query) (Result, error) {
	p, err := e.Prepare(ctx, q)
	if err != nil {
		return Result{}, err
	}
	return p.Run(ctx, store)
}

// Run answers the query.
func (p *Prepared) Run(ctx context.Context, store *promstore.Store) (Result, error) {
	mark, run := store.Turn.Mark(), p.run
	if store.HasRules() {
		run = p.runByPaths
	}
	result, err := run(ctx, store)
	switch {
	case errors.Is(err, hot.ErrMoved) && store.Hot != nil:
		store.Hot = nil
	case errors.Is(err, pushdown.ErrAbandoned):
		store.Pushdown = nil
	default:
		return result, err
	}
	store.Turn.Rewind(mark)
	return p.engine.Run(ctx, store, p.query)
}

func (p *Prepared) run(ctx context.Context, store *promstore.Store) (Result, error) {
	q, statement := p.query, p.statement
	ev := &evaluation{Engine: p.engine, store: store, lookback: statement.LookbackDelta.Milliseconds(), declined: map[parser.Expr]bool{}}
	whole := func(selectors ...[]*labels.Matcher) (*promstore.Range, error) {
		from, to := promql.FindMinMaxTime(statement)
		return store.Range(from, to, selectors...)
	}
	if err := translateKeys(ctx, statement.Expr, whole); err != nil {
		return Result{}, err
	}
	steps := p.steps()
	if !q.EngineOnly {
		answer, err := ev.try(ctx, statement.Expr, steps)
		if answer != nil {
			values := answer.values()
			if err := store.Turn.Memory(int64(values) * sampleBytes); err != nil {
				return Result{}, err
			}
			if q.Step != 0 && steps.Windows == 1 {
				answer.sort() // A matrix is always in the order of its labels.
			}
			return Result{Value: answer.value(steps, values, q.Step == 0), Annotations: ev.annotations, Share: Whole}, nil
		}
		if err == nil {
			err = ev.computeParts(ctx, &statement.Expr, steps)
		}
		if err != nil {
			return Result{}, err
		}
	}
	read, err := whole(parser.ExtractSelectors(statement.Expr)...)
	if err == nil {
		err = read.SumDeltas(ctx, &statement.Expr)
	}
	if err != nil {
		return Result{}, err
	}
	rest := ev.runRest(ctx, statement)
	result := Result{Value: rest.Value, Annotations: rest.Warnings.Merge(ev.annotations), Share: Nothing}
	if len(ev.handed) > 0 {
		result.Share = Part
	}
	return result, rest.Err
}
