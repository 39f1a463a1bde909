package querysvc

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"time"

	"github.com/go-chi/chi/v5"

	"gitlab.com/gaugehouse/gaugehouse/internal/gatekeeper"
	"gitlab.com/gaugehouse/gaugehouse/internal/storage"
	"gitlab.com/gaugehouse/gaugehouse/querysvc/admission"
	"gitlab.com/gaugehouse/gaugehouse/querysvc/execute"
	"gitlab.com/gaugehouse/gaugehouse/querysvc/plan"
	"gitlab.com/gaugehouse/gaugehouse/querysvc/search"
	"gitlab.com/gaugehouse/gaugehouse/schema"
)

func (s *Service) routeJSON(router chi.Router) {
	router.With(s.Gate.Guard(gatekeeper.Rule{
		Need: gatekeeper.Read, Scopes: gatekeeper.PathScope, Across: true,
		Refuse: func(w http.ResponseWriter, _ *http.Request, refusal *gatekeeper.Refusal) {
			writeError(w, refusal.Status, refusal)
		},
	})).Post("/query/{group}/{project}/metrics", s.query)
}

func (s *Service) query(w http.ResponseWriter, r *http.Request) {
	began := time.Now()
	request, err := parseRequest(w, r, began)
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
		writeError(w, http.StatusRequestEntityTooLarge, fmt.Errorf("the body is over the limit of %d bytes", search.MaxBodyBytes))
		return
	} else if err != nil {
		writeError(w, http.StatusBadRequest, err)
		return
	}
	ctx, cancel := context.WithTimeoutCause(r.Context(), queryTimeout, errTimeout)
	defer cancel()
	ctx, turn, err := s.admission.Enter(ctx, admission.Query{Grant: gatekeeper.GrantOf(ctx)})
	if err != nil {
		writeError(w, http.StatusServiceUnavailable, err)
		return
	}
	defer turn.Leave()
	reply, err := s.answer(ctx, turn, request, began)
	switch {
	case err == nil:
		reply.write(w, time.Since(began))
	case errors.Is(err, execute.ErrTooLarge), errors.Is(err, storage.ErrTooLarge):
		writeError(w, http.StatusUnprocessableEntity, err)
	case errors.Is(err, storage.ErrUnavailable), errors.Is(err, execute.ErrIncomplete), ctx.Err() != nil:
		writeError(w, http.StatusServiceUnavailable, err)
	default:
		s.Logger.Error("a query failed", "project", request.Project.String(), "error", err)
		writeError(w, http.StatusInternalServerError, err)
	}
}

func parseRequest(w http.ResponseWriter, r *http.Request, now time.Time) (*search.Context, error) {
	project, err := schema.NewProject(chi.URLParam(r, "group"), chi.URLParam(r, "project"))
	if err != nil {
		return nil, err
	}
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, search.MaxBodyBytes))
	if err != nil {
		return nil, err
	}
	return search.Parse(project, body, now)
}

func (s *Service) answer(ctx context.Context, turn *admission.Turn, request *search.Context, now time.Time) (*reply, error) {
	horizon, source := s.horizon(now), s.source(turn)
	r := &reply{request: request}
	if request.Start < horizon {
		r.warnings = append(r.warnings, "the range begins before "+horizon.Nano().RFC3339()+", where retention begins")
	}
	for i := range request.Queries {
		planner := &plan.Planner{Project: request.Project, Query: &request.Queries[i], Horizon: horizon}
		results, err := execute.Run(ctx, &source, planner, &r.stats)
		if err != nil {
			return nil, fmt.Errorf("query %.100q: %w", planner.Query.Name, err)
		}
		r.results = append(r.results, results)
	}
	return r, nil
}
