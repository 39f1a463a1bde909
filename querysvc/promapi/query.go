package promapi

import (
	"time"

	"github.com/prometheus/prometheus/promql"
	"github.com/prometheus/prometheus/promql/parser"
	"github.com/prometheus/prometheus/storage"

	"gitlab.com/gaugehouse/gaugehouse/querysvc/promeval"
)

const maxAnnotations = 10

func (a *API) query(c *call) (any, error) {
	at, err := c.time("time", time.Now())
	if err != nil {
		return nil, err
	}
	return a.evaluate(c, at, at, 0)
}

func (a *API) queryRange(c *call) (any, error) {
	start, end, err := c.span(time.Time{}, time.Time{})
	if err != nil {
		return nil, err
	}
	step, err := c.duration("step", 0)
	if err != nil {
		return nil, err
	}
	if (end.UnixMilli()-start.UnixMilli())/step.Milliseconds() > maxSteps {
		return nil, invalid("step", "it gives more than %d points for each series: use a longer step", maxSteps)
	}
	return a.evaluate(c, start, end, step)
}

// evaluate runs an instant query if the step is 0.
func (a *API) evaluate(c *call, start, end time.Time, step time.Duration) (any, error) {
	limit, err := c.limit()
	if err != nil {
		return nil, err
	}
	looksBack, err := c.duration("lookback_delta", lookback)
	if err != nil {
		return nil, err
	}
	expression, err := c.expression()
	if err != nil {
		return nil, err
	}
	store, err := c.open()
	if err != nil {
		return nil, err
	}
	text, options := c.request.Form.Get("query"), promql.NewPrometheusQueryOpts(false, looksBack, nil)
	prepare := func(from storage.Queryable) (query promql.Query, err error) {
		if step == 0 {
			query, err = a.engine.NewInstantQuery(c.ctx, from, options, text, start)
		} else {
			query, err = a.engine.NewRangeQuery(c.ctx, from, options, text, start, end, step)
		}
		if err != nil {
			return nil, invalid("query", "%w", err)
		}
		c.cleanUps = append(c.cleanUps, query.Close)
		return query, nil
	}
	query, err := prepare(store)
	if err != nil {
		return nil, err
	}
	statement := query.Statement().(*parser.EvalStmt)
	read, err := store.Range(promql.FindMinMaxTime(statement))
	if err != nil {
		return nil, err
	}
	translated := normalise(expression, statement.Expr)
	hasDeltas, err := read.SumDeltas(c.ctx, &expression)
	if err != nil {
		return nil, err
	}
	ahead := promeval.New(store, statement)
	if err := ahead.Compute(c.ctx, &expression); err != nil {
		return nil, err
	}
	if a.Computed.Add(float64(ahead.Computed())); translated || hasDeltas || ahead.Computed() > 0 {
		text = expression.String()
		if query, err = prepare(ahead); err != nil {
			return nil, err
		}
	}
	result := query.Exec(c.ctx)
	c.warnings, c.infos = result.Warnings.AsStrings(text, maxAnnotations, maxAnnotations)
	switch value := result.Value.(type) {
	case promql.Vector:
		return cut(c, value, limit), result.Err
	case promql.Matrix:
		return cut(c, value, limit), result.Err
	}
	return result.Value, result.Err
}
