// Package answer makes the answer to a SearchContext: it runs the queries, refines their results and computes the formulas.
package answer

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"gitlab.com/gaugehouse/gaugehouse/querysvc/execute"
	"gitlab.com/gaugehouse/gaugehouse/querysvc/search"
	"gitlab.com/gaugehouse/gaugehouse/schema"
)

// Answer is that to one request.
type Answer struct {
	*execute.Runner
	// Queries are those that are shown, by name.
	Queries []Results
}

// Results are those of one query or formula.
type Results struct {
	*search.Query
	All []execute.Result
	// Pace is the query's context, at whose pace its reply is written.
	Pace context.Context
	// groupKeys are sorted, and nil unless all of the results are grouped by them.
	groupKeys []string
}

// Time returns that of a window's point, as it is shown.
func (r *Results) Time(window int) schema.UnixMilli {
	return r.Grid.Time(window) + schema.UnixMilli(r.Shift)
}

// Compute answers a runner's request.
func Compute(ctx context.Context, runner *execute.Runner) (*Answer, error) {
	a, done := &Answer{Runner: runner}, map[string]Results{}
	for i := range runner.Request.Queries {
		q := &runner.Request.Queries[i]
		all, err := a.run(ctx, q, done)
		if err == nil {
			all, err = refine(ctx, q, all)
		}
		if err != nil {
			return nil, fmt.Errorf("query %.100q: %w", q.Name, err)
		}
		if done[q.Name] = (Results{q, all, ctx, groupKeys(q, done)}); !q.Hidden {
			a.Queries = append(a.Queries, done[q.Name])
		}
		if len(a.Plans) > 0 && a.Plans[len(a.Plans)-1].Query == q.Name {
			describe(a.Plans[len(a.Plans)-1], q)
		}
	}
	slices.SortFunc(a.Queries, func(a, b Results) int { return strings.Compare(a.Name, b.Name) })
	return a, nil
}

func (a *Answer) run(ctx context.Context, q *search.Query, done map[string]Results) ([]execute.Result, error) {
	if q.Formula == nil {
		return a.Run(ctx, q)
	}
	var operands []Results
	for _, name := range q.Formula.Operands {
		operands = append(operands, done[name])
	}
	if x := a.Explain(q.Name); x != nil {
		x.Step("join the results of %s on their attributes, and compute %s", strings.Join(q.Formula.Operands, ", "), q.Formula.Text)
	}
	return a.compute(ctx, q, operands)
}

// Legend names one of the results for a chart.
func (r *Results) Legend(result *execute.Result) string {
	var parts []string
	switch template := r.Query.Legend; {
	case template != nil:
		for i, part := range template {
			if i%2 == 0 {
				parts = append(parts, part)
			} else if value := result.Get(part); value != "" {
				parts = append(parts, value)
			} else {
				parts = append(parts, result.Get(strings.TrimSpace(part)))
			}
		}
		return strings.Join(parts, "")
	case len(result.Attributes) == 0:
		return result.Name
	}
	for _, a := range result.Attributes {
		parts = append(parts, a.Value)
	}
	return strings.Join(parts, ", ")
}
