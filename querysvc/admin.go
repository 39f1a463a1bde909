package querysvc

import (
	"fmt"
	"net/http"

	"github.com/go-chi/chi/v5"

	"gitlab.com/gaugehouse/gaugehouse/internal/gatekeeper"
	"gitlab.com/gaugehouse/gaugehouse/internal/gatekeeper/adminapi"
	"gitlab.com/gaugehouse/gaugehouse/querysvc/admission"
	"gitlab.com/gaugehouse/gaugehouse/schema"
)

// routeAdmin adds the routes by which operators see and cancel queries.
func (s *Service) routeAdmin(router chi.Router) {
	router = router.With(s.guardAdmin)
	list := func(of func(admission.Viewer) []admission.Report) http.HandlerFunc {
		return adminapi.Serve(func(r *http.Request) (int, any, error) {
			return http.StatusOK, map[string]any{"queries": of(viewerOf(r))}, nil
		})
	}
	router.Get(adminapi.Prefix+"/queries", list(s.admission.Present))
	router.Get(adminapi.Prefix+"/queries/costliest", list(s.admission.Costliest))
	router.Delete(adminapi.Prefix+"/queries/{id}", adminapi.Serve(s.cancelQuery))
}

func namesProjects(r *http.Request) bool { return r.Header.Get(gatekeeper.ProjectHeader) != "" }

// guardAdmin takes a request that names no project to mean all that its caller covers, however many those are.
func (s *Service) guardAdmin(next http.Handler) http.Handler {
	named := s.Gate.Guard(gatekeeper.Rule{Need: gatekeeper.Admin, Across: true, Refuse: adminapi.Refuse})(next)
	all := s.Gate.Guard(gatekeeper.Rule{Need: gatekeeper.Admin, Anyone: true, Refuse: adminapi.Refuse})(next)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if namesProjects(r) {
			named.ServeHTTP(w, r)
		} else {
			all.ServeHTTP(w, r)
		}
	})
}

func viewerOf(r *http.Request) admission.Viewer {
	grant := gatekeeper.GrantOf(r.Context())
	if !namesProjects(r) {
		return admission.Viewer{Caller: grant.Caller, Covers: func(p schema.Project) bool { return grant.Covers(gatekeeper.ScopeOf(p)) }}
	}
	granted := make(map[schema.Project]bool, len(grant.Projects))
	for _, project := range grant.Projects {
		granted[project] = true
	}
	return admission.Viewer{Caller: grant.Caller, Covers: func(p schema.Project) bool { return granted[p] }}
}

func (s *Service) cancelQuery(r *http.Request) (int, any, error) {
	id := chi.URLParam(r, "id")
	query, found := s.admission.Cancel(viewerOf(r), id)
	if !found {
		return 0, nil, &gatekeeper.Refusal{Status: http.StatusNotFound, Cause: fmt.Errorf("no query %.100q is running or waiting", id)}
	}
	detail := fmt.Sprintf("%s of %s: %.500q", query.ID, query.Caller, query.Text)
	return http.StatusOK, map[string]any{"cancelled": query}, s.Gate.AuditAcross(r.Context(), "query.cancel", query.Projects, detail)
}
