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
	router = router.With(s.Gate.Guard(gatekeeper.Rule{
		Need: gatekeeper.Admin, Across: true, Scopes: allUnlessNamed,
		Refuse: func(w http.ResponseWriter, _ *http.Request, refusal *gatekeeper.Refusal) {
			writeAdmin(w, refusal.Status, "error", refusal.Error())
		},
	}))
	list := func(of func(gatekeeper.Grant) []admission.Report) http.HandlerFunc {
		return func(w http.ResponseWriter, r *http.Request) {
			writeAdmin(w, http.StatusOK, "queries", of(gatekeeper.GrantOf(r.Context())))
		}
	}
	router.Get("/api/admin/v1/queries", list(s.admission.Present))
	router.Get("/api/admin/v1/queries/costliest", list(s.admission.Costliest))
	router.Delete("/api/admin/v1/queries/{id}", s.cancelQuery)
}

func allUnlessNamed(r *http.Request) ([]gatekeeper.Scope, error) {
	if r.Header.Get(gatekeeper.ProjectHeader) != "" {
		return nil, nil
	}
	return []gatekeeper.Scope{{Group: gatekeeper.All, Project: gatekeeper.All}}, nil
}

func (s *Service) cancelQuery(w http.ResponseWriter, r *http.Request) {
	id := chi.URLParam(r, "id")
	query, found := s.admission.Cancel(gatekeeper.GrantOf(r.Context()), id)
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
