package adminapi

import (
	"net/http"

	"github.com/go-chi/chi/v5"

	"gitlab.com/gaugehouse/gaugehouse/internal/gatekeeper"
)

// routeTenant adds the calls by which GitLab enables a project, and asks whether it has.
func (a api) routeTenant(router chi.Router) {
	status := Serve(func(r *http.Request) (int, any, error) {
		if !a.gate.Exists(gatekeeper.GrantOf(r.Context()).Project()) {
			return http.StatusNotFound, Failure{"metrics are not enabled for this project"}, nil
		}
		return http.StatusOK, map[string]string{"status": "ready"}, nil
	})
	enable := Serve(func(r *http.Request) (int, any, error) {
		_, err := a.gate.CreateProject(r.Context(), gatekeeper.GrantOf(r.Context()).Project())
		return http.StatusOK, map[string]string{"status": "ready"}, err
	})
	rule := gatekeeper.Rule{Need: gatekeeper.Read, Scopes: gatekeeper.GitLabDirect, Refuse: Refuse}
	router.With(a.gate.Guard(rule)).Get("/v3/tenant/{p}", status)
	rule.Need = gatekeeper.Write
	router.With(a.gate.Guard(rule)).Put("/v3/tenant/{p}", enable)
}
