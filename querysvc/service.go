// Package querysvc serves the read APIs.
package querysvc

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"runtime"
	"time"

	"github.com/go-chi/chi/v5"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"gitlab.com/gaugehouse/gaugehouse/ingester/hot"
	"gitlab.com/gaugehouse/gaugehouse/internal/storage"
	"gitlab.com/gaugehouse/gaugehouse/querysvc/execute"
	"gitlab.com/gaugehouse/gaugehouse/querysvc/plan"
	"gitlab.com/gaugehouse/gaugehouse/querysvc/promapi"
	"gitlab.com/gaugehouse/gaugehouse/querysvc/promstore"
	"gitlab.com/gaugehouse/gaugehouse/querysvc/search"
	"gitlab.com/gaugehouse/gaugehouse/schema"
)

const queryTimeout = 2 * time.Minute

var errTimeout = fmt.Errorf("the query took more than %v", queryTimeout)

// Ingester is the write path as reads need it.
type Ingester interface {
	execute.Ledger
	// Hot may return nil.
	Hot() *hot.Store
}

// Config is what a Service runs with.
type Config struct {
	ClickHouse storage.Runner
	Ingester   Ingester
	Retention  time.Duration
	Logger     *slog.Logger
	Registerer prometheus.Registerer
}

// Service answers queries.
type Service struct {
	Config
	admission *admission
	api       *promapi.API
	sets      promstore.SetCache
	duration  *prometheus.HistogramVec
}

// New returns a service.
func New(cfg Config) *Service {
	s := &Service{Config: cfg, admission: newAdmission(max(4, runtime.GOMAXPROCS(0))), duration: promauto.With(cfg.Registerer).NewHistogramVec(prometheus.HistogramOpts{
		Name: "gaugehouse_query_duration_seconds", Help: "Time to answer a query, by HTTP status.",
	}, []string{"code"})}
	s.api = promapi.New(promapi.Config{
		Open: s.openStore, Timeout: queryTimeout, Logger: s.Logger,
		Shares: promauto.With(s.Registerer).NewCounterVec(prometheus.CounterOpts{
			Name: "gaugehouse_promql_queries_total", Help: "PromQL queries, by how much of each our own evaluator computed.",
		}, []string{"computed"}),
	})
	return s
}

// Route adds the service's routes.
func (s *Service) Route(router chi.Router, rules promapi.Rules) {
	timed := func(next http.Handler) http.Handler { return promhttp.InstrumentHandlerDuration(s.duration, next) }
	router.With(timed).Post("/query/{group}/{project}/metrics", s.query)
	s.api.Rules = rules
	// The second is where Mimir has it.
	for _, prefix := range []string{"/api/v1", "/prometheus/api/v1"} {
		router.With(timed).Route(prefix, s.api.Route)
	}
}

// enter waits for a request's turn.
func (s *Service) enter(ctx context.Context, project schema.Project) (leave func(), err error) {
	return s.admission.enter(ctx, project.Tenant)
}

func (s *Service) source() execute.Source {
	return execute.Source{ClickHouse: logged{s.ClickHouse, s.Logger}, Ledger: s.Ingester, Hot: s.Ingester.Hot()}
}

func (s *Service) horizon(now time.Time) schema.UnixMilli {
	return schema.UnixMilli(now.Add(-s.Retention).UnixMilli())
}

func (s *Service) openStore(ctx context.Context, project schema.Project) (*promstore.Store, func(), error) {
	leave, err := s.enter(ctx, project)
	return &promstore.Store{Source: s.source(), Project: project, Sets: &s.sets, Horizon: s.horizon(time.Now())}, leave, err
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
	leave, err := s.enter(ctx, request.Project)
	if err != nil {
		writeError(w, http.StatusServiceUnavailable, err)
		return
	}
	defer leave()
	reply, err := s.answer(ctx, request, began)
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

func (s *Service) answer(ctx context.Context, request *search.Context, now time.Time) (*reply, error) {
	horizon, source := s.horizon(now), s.source()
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
