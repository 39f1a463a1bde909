package gatekeeper

import (
	"cmp"
	"context"
	"net/http"

	"gitlab.com/gaugehouse/gaugehouse/schema"
)

// Gate lets requests in.
type Gate struct{}

// Guard returns the middleware that holds requests to a rule, and gives them their Grant.
func (g *Gate) Guard(rule Rule) func(http.Handler) http.Handler {
	return func(next http.Handler) http.Handler {
		return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			project, err := ProjectOf(r.Header.Values(ProjectHeader))
			if rule.Scopes != nil {
				var scopes []Scope
				if scopes, err = rule.Scopes(r); err == nil {
					project, err = schema.NewProject(cmp.Or(scopes[0].Group, "default"), scopes[0].Project)
				}
			}
			switch {
			case err == nil:
				next.ServeHTTP(w, r.WithContext(context.WithValue(r.Context(), grantKey{}, Grant{Projects: []schema.Project{project}})))
			case rule.Refuse != nil:
				rule.Refuse(w, r, &Refusal{Status: http.StatusBadRequest, Cause: err})
			default:
				http.Error(w, err.Error(), http.StatusBadRequest)
			}
		})
	}
}

// Audit records that the caller of a guarded request has changed something. The project may be the zero one.
func (g *Gate) Audit(context.Context, string, schema.Project, string) error { return nil }
