package gatekeeper

import (
	"context"

	"gitlab.com/gaugehouse/gaugehouse/schema"
)

// MayWrite reports whether a writer's grant also reaches a project to which a route sends its points, just as if it had
// named that one. It tells a closed project from a missing one in no way. Its error is a Refusal that is worth a retry.
func (g *Gate) MayWrite(ctx context.Context, grant Grant, project schema.Project) (bool, error) {
	c, scope := grant.caller, ScopeOf(project)
	var refusal *Refusal
	if c.askedWith != "" {
		c, refusal = g.askGitLab(ctx, c.askedWith, []Scope{scope}, Write)
	}
	if refusal == nil {
		_, refusal = g.one(c, scope, true)
	}
	if refusal != nil && refusal.RetryAfter > 0 {
		return false, refusal
	}
	return refusal == nil, nil
}
