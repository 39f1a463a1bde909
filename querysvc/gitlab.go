package querysvc

import (
	"context"
	"net/http"
	"net/url"
	"time"

	"github.com/go-chi/chi/v5"

	"gitlab.com/gaugehouse/gaugehouse/internal/gatekeeper"
	"gitlab.com/gaugehouse/gaugehouse/querysvc/admission"
	"gitlab.com/gaugehouse/gaugehouse/querysvc/answer"
	"gitlab.com/gaugehouse/gaugehouse/querysvc/catalog"
	"gitlab.com/gaugehouse/gaugehouse/querysvc/execute"
	"gitlab.com/gaugehouse/gaugehouse/querysvc/gitlab"
)

func (s *Service) routeGitLab(router chi.Router) {
	route := func(prefix, usage string, rule gatekeeper.Rule) {
		readers := s.readers(router, rule)
		readers.Get(prefix+"/metrics/autocomplete", s.gitLabLookUp((*gitlab.Store).Autocomplete))
		readers.Get(prefix+"/metrics/searchmetadata", s.gitLabLookUp((*gitlab.Store).Metadata))
		readers.Get(prefix+"/metrics/search", s.gitLabHandler(s.gitLabSearch))
		readers.Get(prefix+usage, s.gitLabLookUp((*gitlab.Store).Usage))
	}
	route("/v3/query/{p}", "/analytics", gatekeeper.Rule{Scopes: gatekeeper.GitLabDirect})
	// GitLab's cloud router removes the first segment.
	for _, prefix := range []string{"/observability/v1", "/v1"} {
		route(prefix, "/analytics/storage", gatekeeper.Rule{Scopes: gatekeeper.GitLabProxied})
		// It names no project. Our alerts go to Alertmanager instead.
		s.readers(router, gatekeeper.Rule{Anyone: true}).Get(prefix+"/alerts", func(w http.ResponseWriter, _ *http.Request) { writeGitLabValue(w, []any{}) })
	}
}

func (s *Service) gitLabHandler(serve func(http.ResponseWriter, *http.Request, url.Values) error) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		s.respond(w, r, func(ctx context.Context) error {
			parameters, err := gitlab.ParseQuery(r.URL.RawQuery)
			if err != nil {
				return err
			}
			return serve(w, r.WithContext(ctx), parameters)
		})
	}
}

// gitLabLookUp serves a read of what a project has.
func (s *Service) gitLabLookUp(read func(*gitlab.Store, context.Context, url.Values) (any, error)) http.HandlerFunc {
	return s.gitLabHandler(func(w http.ResponseWriter, r *http.Request, parameters url.Values) error {
		return s.withGitLabStore(r.Context(), r.URL, func(ctx context.Context, store *gitlab.Store) error {
			reply, err := read(store, ctx, parameters)
			if err == nil {
				writeGitLabValue(w, reply)
			}
			return err
		})
	})
}

func (s *Service) gitLabSearch(w http.ResponseWriter, r *http.Request, parameters url.Values) error {
	return gitlab.Searcher{
		Ask: s.searchBody,
		Open: func(ctx context.Context, use func(context.Context, *gitlab.Store) error) error {
			return s.withGitLabStore(ctx, r.URL, use)
		},
		IsAggregated: func(name string) bool {
			return len(s.Aggregates.Metrics(gatekeeper.GrantOf(r.Context()).Project(), []string{name})) > 0
		},
	}.Search(r.Context(), parameters, time.Now(), func(chart answer.Results) { writeGitLabChart(w, chart) })
}

// withGitLabStore lends a request's project for one turn.
func (s *Service) withGitLabStore(ctx context.Context, asked *url.URL, use func(context.Context, *gitlab.Store) error) error {
	query := admission.Query{Grant: gatekeeper.GrantOf(ctx), API: "gitlab", Text: asked.RequestURI(), Metrics: asked.Query()["mname"]}
	return s.inTurn(ctx, query, func(ctx context.Context, source execute.Source) error {
		project := query.Project()
		return use(ctx, &gitlab.Store{Store: &catalog.Store{Source: source, Project: project, Now: time.Now(), Horizon: source.Horizons(project).Points}})
	})
}
