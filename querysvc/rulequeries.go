package querysvc

import (
	"context"
	"time"

	"github.com/prometheus/prometheus/promql"

	"gitlab.com/gaugehouse/gaugehouse/internal/gatekeeper"
	"gitlab.com/gaugehouse/gaugehouse/querysvc/admission"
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

// JSON answers a request that has one query.
func (q RuleQueries) JSON(ctx context.Context, request *search.Context) ([]execute.Result, error) {
	ctx, turn, err := q.Service.admission.Enter(ctx, admission.Query{Grant: gatekeeper.Grant{Projects: []schema.Project{request.Project}}, IsRule: true})
	if err != nil {
		return nil, err
	}
	defer turn.Leave()
	reply, err := q.Service.answer(ctx, turn, request, time.Now())
	if err != nil {
		return nil, err
	}
	return reply.results[0], nil
}
