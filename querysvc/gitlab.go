package querysvc

import (
	"context"
	"errors"
	"net/http"
	"net/url"
	"time"

	"github.com/go-chi/chi/v5"

	"gitlab.com/gaugehouse/gaugehouse/internal/gatekeeper"
	"gitlab.com/gaugehouse/gaugehouse/internal/storage"
	"gitlab.com/gaugehouse/gaugehouse/querysvc/admission"
	"gitlab.com/gaugehouse/gaugehouse/querysvc/execute"
	"gitlab.com/gaugehouse/gaugehouse/querysvc/gitlab"
	"gitlab.com/gaugehouse/gaugehouse/querysvc/jsonout"
)

func (s *Service) routeGitLab(router chi.Router) {
	guarded := func(rule gatekeeper.Rule) chi.Router {
		rule.Need = gatekeeper.Read
		rule.Refuse = func(w http.ResponseWriter, _ *http.Request, refusal *gatekeeper.Refusal) {
			writeError(w, refusal.Status, refusal)
		}
		return router.With(s.Gate.Guard(rule))
	}
	route := func(prefix, usage string, rule gatekeeper.Rule) {
		readers := guarded(rule)
		readers.Get(prefix+"/metrics/autocomplete", s.gitLabLookUp((*gitlab.Store).Autocomplete))
		readers.Get(prefix+"/metrics/searchmetadata", s.gitLabLookUp((*gitlab.Store).Metadata))
		readers.Get(prefix+usage, s.gitLabLookUp((*gitlab.Store).Usage))
	}
	route("/v3/query/{p}", "/analytics", gatekeeper.Rule{Scopes: gatekeeper.GitLabDirect})
	// GitLab's cloud router removes the first segment.
	for _, prefix := range []string{"/observability/v1", "/v1"} {
		route(prefix, "/analytics/storage", gatekeeper.Rule{Scopes: gatekeeper.GitLabProxied})
		// GitLab asks for every project's at once, to mail their owners. Alerts go to Alertmanager instead.
		guarded(gatekeeper.Rule{}).Get(prefix+"/alerts", func(w http.ResponseWriter, _ *http.Request) { writeValue(w, []any{}) })
	}
}

// gitLabLookUp serves a read of what a project has.
func (s *Service) gitLabLookUp(read func(*gitlab.Store, context.Context, url.Values) (any, error)) http.HandlerFunc {
	return s.gitLabHandler(func(w http.ResponseWriter, r *http.Request, parameters url.Values) error {
		return s.withGitLabStore(r, func(ctx context.Context, store *gitlab.Store) error {
			reply, err := read(store, ctx, parameters)
			if err == nil {
				writeValue(w, reply)
			}
			return err
		})
	})
}

// withGitLabStore lends the request's project for one turn.
func (s *Service) withGitLabStore(r *http.Request, use func(context.Context, *gitlab.Store) error) error {
	grant, now := gatekeeper.GrantOf(r.Context()), time.Now()
	ctx, turn, err := s.admission.Enter(r.Context(), admission.Query{Grant: grant, API: "gitlab", Text: r.URL.RequestURI()})
	if err != nil {
		return err
	}
	defer turn.Leave()
	return use(ctx, &gitlab.Store{Source: s.source(turn), Project: grant.Project(), Now: now, Horizon: s.horizon(now)})
}

func (s *Service) gitLabHandler(serve func(http.ResponseWriter, *http.Request, url.Values) error) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		ctx, cancel := context.WithTimeoutCause(r.Context(), queryTimeout, errTimeout)
		defer cancel()
		parameters, err := gitlab.ParseQuery(r.URL.RawQuery)
		if err == nil {
			err = serve(w, r.WithContext(ctx), parameters)
		}
		switch {
		case err == nil:
		case errors.Is(err, gitlab.ErrInvalid):
			writeError(w, http.StatusBadRequest, err)
		case errors.Is(err, gitlab.ErrNotFound):
			writeError(w, http.StatusNotFound, err)
		case errors.Is(err, execute.ErrTooLarge), errors.Is(err, storage.ErrTooLarge):
			writeError(w, http.StatusUnprocessableEntity, err)
		case errors.Is(err, storage.ErrUnavailable), errors.Is(err, execute.ErrIncomplete), ctx.Err() != nil:
			writeError(w, http.StatusServiceUnavailable, err)
		default:
			s.Logger.Error("a query failed", "project", gatekeeper.GrantOf(ctx).Project().String(), "error", err)
			writeError(w, http.StatusInternalServerError, err)
		}
	}
}

func writeValue(w http.ResponseWriter, value any) {
	// A client that stops reading must not hold its turn for ever.
	_ = http.NewResponseController(w).SetWriteDeadline(time.Now().Add(queryTimeout))
	out := jsonout.Begin(w, http.StatusOK)
	defer out.End()
	out.Value(value)
}
