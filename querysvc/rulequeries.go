package querysvc

import (
	"context"
	"time"

	"github.com/prometheus/prometheus/promql"

	"gitlab.com/gaugehouse/gaugehouse/querysvc/answer"
	"gitlab.com/gaugehouse/gaugehouse/querysvc/execute"
	"gitlab.com/gaugehouse/gaugehouse/querysvc/search"
	"gitlab.com/gaugehouse/gaugehouse/schema"
)

// RuleQueries runs the queries of rules, which wait their turn like any others.
type RuleQueries struct{ Service *Service }

// PromQL runs an instant query.
func (q RuleQueries) PromQL(ctx context.Context, project schema.Project, expression string, at time.Time) (promql.Vector, error) {
	return q.Service.api.Instant(ctx, project, expression, at)
}

// JSON answers a request that shows one query.
func (q RuleQueries) JSON(ctx context.Context, request *search.Context) (results []execute.Result, err error) {
	err = q.Service.search(ctx, request, true, func(a *answer.Answer) { results = a.Queries[0].All })
	return results, err
}
