package querysvc

import (
	"context"
	"io"
	"net/http"
	"time"

	"github.com/go-chi/chi/v5"

	"gitlab.com/gaugehouse/gaugehouse/internal/aggregation"
	"gitlab.com/gaugehouse/gaugehouse/internal/gatekeeper"
	"gitlab.com/gaugehouse/gaugehouse/internal/gatekeeper/adminapi"
	"gitlab.com/gaugehouse/gaugehouse/querysvc/admission"
	"gitlab.com/gaugehouse/gaugehouse/querysvc/execute"
	"gitlab.com/gaugehouse/gaugehouse/querysvc/insights"
	"gitlab.com/gaugehouse/gaugehouse/schema"
)

// RouteInsights adds the reports. since tells when the recording of usage began, and parseRules is the configuration's parser.
func (s *Service) RouteInsights(router chi.Router, since func() time.Time, parseRules func([]byte, schema.Project) ([]aggregation.Rule, error)) {
	router = router.With(s.Gate.Guard(gatekeeper.Rule{Need: gatekeeper.Read, Scopes: projectParameter, Refuse: adminapi.Refuse}))
	router.Get(adminapi.Prefix+"/insights/metrics", serveInsight(s, since, (*insights.Survey).Metrics))
	router.Get(adminapi.Prefix+"/insights/labels", serveInsight(s, since, (*insights.Survey).Labels))
	router.Get(adminapi.Prefix+"/insights/unused", serveInsight(s, since, (*insights.Survey).Unused))
	router.Get(adminapi.Prefix+"/insights/advice", serveInsight(s, since, (*insights.Survey).Advice))
	router.Post(adminapi.Prefix+"/insights/preview", serveInsight(s, since, func(survey *insights.Survey, ctx context.Context) (*insights.PreviewReport, error) {
		rules, err := parseRules(survey.Body, survey.Project)
		if err != nil {
			return nil, adminapi.Invalid("the body: %.2000v", err)
		}
		return survey.Preview(ctx, rules)
	}))
}

func projectParameter(r *http.Request) ([]gatekeeper.Scope, error) {
	named := r.URL.Query().Get("project")
	if named == "" {
		return nil, nil
	}
	var scope gatekeeper.Scope
	err := scope.UnmarshalText([]byte(named))
	return []gatekeeper.Scope{scope}, err
}

func serveInsight[R any](s *Service, since func() time.Time, report func(*insights.Survey, context.Context) (R, error)) http.HandlerFunc {
	survey := func(ctx context.Context, r *http.Request) (answer any, err error) {
		request, err := insights.ParseRequest(r.URL.RawQuery, time.Now())
		if err != nil {
			return nil, err
		}
		query := admission.Query{Grant: gatekeeper.GrantOf(ctx), API: "insights", Text: r.URL.RequestURI()}
		// A slow client must not hold a turn.
		if r.Method == http.MethodPost {
			if request.Body, err = io.ReadAll(r.Body); err != nil {
				return nil, adminapi.Invalid("the body: %w", err)
			}
			query.Range = request.Range
		}
		err = s.inTurn(ctx, query, func(ctx context.Context, source execute.Source) (err error) {
			if s.Peers != nil {
				if err := s.Peers.GatherUses(ctx, query.Project()); err != nil {
					return err
				}
			}
			answer, err = report(&insights.Survey{Source: source, Request: request, Project: query.Project(), Uses: s.Usage, RecordingSince: since()}, ctx)
			return err
		})
		return answer, err
	}
	return func(w http.ResponseWriter, r *http.Request) {
		adminapi.Serve(func(r *http.Request) (int, any, error) {
			ctx, cancel := context.WithTimeoutCause(r.Context(), queryTimeout, errTimeout)
			defer cancel()
			answer, err := survey(ctx, r)
			if limitWrites(w); err == nil {
				return http.StatusOK, answer, nil
			}
			refusal := s.refusal(ctx, err)
			admission.SetRetryAfter(w.Header(), refusal.RetryAfter)
			return 0, nil, refusal
		})(w, r)
	}
}
