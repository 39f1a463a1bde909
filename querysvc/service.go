// Package querysvc serves the read APIs.
package querysvc

import (
	"context"
	"fmt"
	"log/slog"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/go-chi/chi/v5"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"gitlab.com/gaugehouse/gaugehouse/ingester/hot"
	"gitlab.com/gaugehouse/gaugehouse/internal/aggregation"
	"gitlab.com/gaugehouse/gaugehouse/internal/eval"
	"gitlab.com/gaugehouse/gaugehouse/internal/gatekeeper"
	"gitlab.com/gaugehouse/gaugehouse/internal/gatekeeper/limits"
	"gitlab.com/gaugehouse/gaugehouse/internal/storage"
	"gitlab.com/gaugehouse/gaugehouse/querysvc/admission"
	"gitlab.com/gaugehouse/gaugehouse/querysvc/archive"
	"gitlab.com/gaugehouse/gaugehouse/querysvc/execute"
	"gitlab.com/gaugehouse/gaugehouse/querysvc/insights/usage"
	"gitlab.com/gaugehouse/gaugehouse/querysvc/plan"
	"gitlab.com/gaugehouse/gaugehouse/querysvc/promapi"
	"gitlab.com/gaugehouse/gaugehouse/querysvc/promstore"
	"gitlab.com/gaugehouse/gaugehouse/querysvc/pushdown"
	"gitlab.com/gaugehouse/gaugehouse/schema"
)

const queryTimeout = 2 * time.Minute

var errTimeout = fmt.Errorf("the query took more than %v", queryTimeout)

// Cluster is the ingesters of one.
type Cluster interface {
	// Meet comes before anything is read of some projects. It returns their hot stores, for one request.
	Meet(ctx context.Context, projects []schema.Project) hot.Source
}

// Peers is all the processes of a cluster that run queries, this one included.
type Peers interface {
	// Inquire returns each one's answer.
	Inquire(context.Context, Inquiry) ([][]admission.Report, error)
	// GatherUses adds to this process's usage what the others have not saved yet.
	GatherUses(context.Context, schema.Project) error
}

// Config is what a Service runs with.
type Config struct {
	ClickHouse storage.Runner
	Sharded    bool
	Ledger     execute.Ledger
	// Hot is that of this process. It may be nil, as it is if there is a Cluster.
	Hot        *hot.Store
	Cluster    Cluster
	Peers      Peers
	Gate       *gatekeeper.Gate
	Limits     *limits.Keeper
	Pushdown   *pushdown.Translator
	Retention  func(schema.Project) time.Duration
	Horizons   func(schema.Project, time.Time) schema.Horizons
	Archive    archive.Archive
	Aggregates *aggregation.Keeper
	Aggregator execute.Aggregator
	Usage      *usage.Recorder
	Deleted    plan.Deleted
	Logger     *slog.Logger
	Registerer prometheus.Registerer
}

// Service answers queries.
type Service struct {
	Config
	admission *admission.Controller
	api       *promapi.API
	sets      promstore.SetCache
	duration  *prometheus.HistogramVec
}

// New returns a service.
func New(cfg Config) *Service {
	s := &Service{Config: cfg, duration: promauto.With(cfg.Registerer).NewHistogramVec(prometheus.HistogramOpts{
		Name: "gaugehouse_query_duration_seconds", Help: "Time to answer a query, by HTTP status.",
	}, []string{"code"})}
	s.admission = admission.New(admission.Config{
		Limits: s.Limits, Estimate: s.estimate, Retention: s.Retention, Cores: eval.Workers, Crowded: admission.RaiseProcs, Registerer: s.Registerer,
	})
	s.api = promapi.New(promapi.Config{
		Open: s.openStore, Gate: s.Gate, Timeout: queryTimeout, Logger: s.Logger,
		Shares: promauto.With(s.Registerer).NewCounterVec(prometheus.CounterOpts{
			Name: "gaugehouse_promql_queries_total", Help: "PromQL queries, by how much of each our own evaluator computed.",
		}, []string{"computed"}),
		RawReads: promauto.With(s.Registerer).NewCounter(prometheus.CounterOpts{
			Name: "gaugehouse_promql_raw_queries_total", Help: "PromQL queries that an aggregate could not answer, and so read its raw points.",
		}),
	})
	return s
}

// Route adds the service's routes.
func (s *Service) Route(router chi.Router, rules promapi.Rules) {
	timed := func(next http.Handler) http.Handler { return promhttp.InstrumentHandlerDuration(s.duration, next) }
	s.routeJSON(router.With(timed))
	s.routeGitLab(router.With(timed))
	s.routeAdmin(router)
	s.routeExport(router)
	s.api.Rules = rules
	// The second is where Mimir has it.
	for _, prefix := range []string{"/api/v1", "/prometheus/api/v1"} {
		router.With(timed).Route(prefix, s.api.Route)
	}
}

// inTurn waits for a query's turn, and lends where it reads. What it holds counts against the limits until read returns.
func (s *Service) inTurn(ctx context.Context, query admission.Query, read func(context.Context, execute.Source) error) error {
	ctx, turn, err := s.admission.Enter(ctx, query)
	if err != nil {
		return err
	}
	defer turn.Leave()
	return turn.Explain(read(ctx, s.source(ctx, turn, query.Projects)))
}

func (s *Service) hotOf(ctx context.Context, turn *admission.Turn, projects []schema.Project) (newest hot.Source) {
	if s.Hot != nil {
		return s.Hot
	} else if s.Cluster == nil {
		return nil
	}
	// Other queries may run meanwhile, if there is room to stand aside.
	_ = turn.Await(ctx, func(waiting context.Context) error {
		if waiting.Err() == nil {
			newest = s.Cluster.Meet(ctx, projects)
		}
		return waiting.Err()
	})
	if newest == nil {
		return s.Cluster.Meet(ctx, projects)
	}
	return newest
}

func (s *Service) source(ctx context.Context, turn *admission.Turn, projects []schema.Project) execute.Source {
	newest, now := s.hotOf(ctx, turn, projects), time.Now()
	return execute.Source{
		ClickHouse: logged{s.ClickHouse, turn, s.Logger}, Ledger: ledger{s.Ledger, turn}, Hot: newest, Archive: s.Archive, Deleted: s.Deleted,
		Aggregates: s.Aggregates, Aggregator: s.Aggregator, Sharded: s.Sharded,
		Horizons: func(project schema.Project) schema.Horizons { return s.Horizons(project, now) }, Coarse: new(atomic.Bool), Turn: turn,
	}
}

// ledger tells a turn when it waits for a flush.
type ledger struct {
	execute.Ledger
	turn *admission.Turn
}

func (l ledger) Sync(ctx context.Context, project schema.Project, through schema.UnixMilli) error {
	return l.turn.Flush(ctx, func(ctx context.Context) error { return l.Ledger.Sync(ctx, project, through) })
}

func (s *Service) openStore(ctx context.Context, q admission.Query) (context.Context, *promstore.Store, error) {
	ctx, turn, err := s.admission.Enter(ctx, q)
	if err != nil {
		return ctx, nil, err
	}
	store := &promstore.Store{Source: s.source(ctx, turn, q.Projects), Sets: &s.sets, Pushdown: s.Pushdown}
	store.Usage = usage.Reader{Recorder: s.Usage, IsRule: q.IsRule}
	if q.Across {
		store.Across(q.Projects)
	} else {
		store.Project = q.Project()
	}
	return ctx, store, nil
}
