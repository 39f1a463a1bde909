package querysvc

import (
	"fmt"
	"net/http"

	"github.com/go-chi/chi/v5"

	"gitlab.com/gaugehouse/gaugehouse/internal/gatekeeper"
	"gitlab.com/gaugehouse/gaugehouse/querysvc/admission"
	"gitlab.com/gaugehouse/gaugehouse/querysvc/jsonout"
	"gitlab.com/gaugehouse/gaugehouse/schema"
)

// routeAdmin adds the routes by which operators see and cancel queries.
func (s *Service) routeAdmin(router chi.Router) {
	router = router.With(s.guardAdmin)
	list := func(of func(admission.Viewer) []admission.Report) http.HandlerFunc {
		return func(w http.ResponseWriter, r *http.Request) {
			writeAdmin(w, http.StatusOK, "queries", of(viewerOf(r)))
		}
	}
	router.Get("/api/admin/v1/queries", list(s.admission.Present))
	router.Get("/api/admin/v1/queries/costliest", list(s.admission.Costliest))
	router.Delete("/api/admin/v1/queries/{id}", s.cancelQuery)
}

func namesProjects(r *http.Request) bool { return r.Header.Get(gatekeeper.ProjectHeader) != "" }

// guardAdmin takes a request that names no project to mean all that its caller covers, however many those are.
func (s *Service) guardAdmin(next http.Handler) http.Handler {
	refuse := func(w http.ResponseWriter, _ *http.Request, refusal *gatekeeper.Refusal) {
		writeAdmin(w, refusal.Status, "error", refusal.Error())
	}
	named := s.Gate.Guard(gatekeeper.Rule{Need: gatekeeper.Admin, Across: true, Refuse: refuse})(next)
	all := s.Gate.Guard(gatekeeper.Rule{Need: gatekeeper.Admin, Anyone: true, Refuse: refuse})(next)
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

func (s *Service) cancelQuery(w http.ResponseWriter, r *http.Request) {
	id := chi.URLParam(r, "id")
	query, found := s.admission.Cancel(viewerOf(r), id)
	if !found {
		writeAdmin(w, http.StatusNotFound, "error", fmt.Sprintf("no query %.100q is running or waiting", id))
		return
	}
	var project schema.Project
	if len(query.Projects) == 1 {
		project = query.Projects[0]
	}
	detail := fmt.Sprintf("%s of %s: %.500q", query.ID, query.Caller, query.Text)
	if err := s.Gate.Audit(r.Context(), "query.cancel", project, detail); err != nil {
		writeAdmin(w, http.StatusInternalServerError, "error", err.Error())
		return
	}
	writeAdmin(w, http.StatusOK, "cancelled", query)
}

func writeAdmin(w http.ResponseWriter, status int, key string, value any) {
	out := jsonout.Begin(w, status)
	defer out.End()
	out.Value(map[string]any{key: value})
}
