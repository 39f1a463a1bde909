// Package door is what every receiver asks before it reads a body: who is writing, and whether they are within their rates.
package door

import (
	"context"
	"errors"
	"net/http"

	"gitlab.com/gaugehouse/gaugehouse/ingester"
	"gitlab.com/gaugehouse/gaugehouse/internal/gatekeeper"
	"gitlab.com/gaugehouse/gaugehouse/internal/gatekeeper/limits"
	"gitlab.com/gaugehouse/gaugehouse/schema"
)

// Door lets writers in. Limits may be nil.
type Door struct {
	Gate   *gatekeeper.Gate
	Limits *limits.Keeper
}

// EnterHTTP returns the project of a request, whose route names it by scopes unless that is nil.
// The write must have the context that it returns, which tells where else the caller may write.
func (d Door) EnterHTTP(r *http.Request, scopes func(*http.Request) ([]gatekeeper.Scope, error)) (context.Context, schema.Project, error) {
	grant, refusal := d.Gate.AdmitHTTP(r, gatekeeper.Rule{Need: gatekeeper.Write, Scopes: scopes})
	return d.enter(r.Context(), grant, refusal)
}

// Enter is EnterHTTP for gRPC.
func (d Door) Enter(ctx context.Context, call gatekeeper.Call) (context.Context, schema.Project, error) {
	grant, refusal := d.Gate.Admit(ctx, call, gatekeeper.Rule{Need: gatekeeper.Write})
	return d.enter(ctx, grant, refusal)
}

func (d Door) enter(ctx context.Context, grant gatekeeper.Grant, refusal *gatekeeper.Refusal) (context.Context, schema.Project, error) {
	if refusal != nil {
		return ctx, schema.Project{}, refusal
	}
	ctx = ingester.WithSender(ctx, func(ctx context.Context, to schema.Project) (bool, error) { return d.Gate.MayWrite(ctx, grant, to) })
	return ctx, grant.Project(), d.Limits.AdmitWrite(grant.Project())
}

// Decline returns why a request is of no use, once its caller is known. It creates no project.
func (d Door) Decline(r *http.Request, why error) error {
	if _, refusal := d.Gate.AdmitHTTP(r, gatekeeper.Rule{Anyone: true}); refusal != nil {
		return refusal
	}
	return why
}

// RefusalOf returns the answer to an error of the gate or of a limit, and nil for any other.
func RefusalOf(err error) *gatekeeper.Refusal {
	if exceeded, ok := errors.AsType[*limits.Exceeded](err); ok {
		// Clients send again whatever gets a 429.
		if exceeded.RetryAfter <= 0 {
			return &gatekeeper.Refusal{Status: http.StatusBadRequest, Cause: err}
		}
		return &gatekeeper.Refusal{Status: http.StatusTooManyRequests, RetryAfter: exceeded.RetryAfter, Cause: err}
	}
	refusal, _ := errors.AsType[*gatekeeper.Refusal](err)
	return refusal
}
