// Package promapi serves Prometheus's HTTP API.
package promapi

import (
	"context"
	"log/slog"
	"net/http"
	"time"

	"github.com/go-chi/chi/v5"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/prometheus/promql"
	"github.com/prometheus/prometheus/promql/parser"

	"gitlab.com/gaugehouse/gaugehouse/internal/gatekeeper"
	"gitlab.com/gaugehouse/gaugehouse/querysvc/promeval"
	"gitlab.com/gaugehouse/gaugehouse/querysvc/promstore"
	"gitlab.com/gaugehouse/gaugehouse/schema"
)

// Prometheus's own defaults.
const (
	lookback     = 5 * time.Minute
	subqueryStep = time.Minute
	maxSamples   = 50_000_000
	maxSteps     = 11_000
)

const (
	maxFormBytes = 1 << 20
	// prometheusVersion is that of the engine. Grafana picks its calls by it.
	prometheusVersion = "3.16.0"
)

// Config is what an API runs with.
type Config struct {
	// Open waits for a request's turn, which lasts until leave is called.
	Open    func(ctx context.Context, project schema.Project) (store *promstore.Store, leave func(), err error)
	Gate    *gatekeeper.Gate
	Timeout time.Duration
	Logger  *slog.Logger
	// Shares counts queries by how much of them did not need Prometheus's engine.
	Shares *prometheus.CounterVec
}

// API answers Prometheus's calls for every project.
type API struct {
	Config
	// Rules must be set before a call is served.
	Rules  Rules
	parser parser.Parser
	engine *promeval.Engine
}

// New returns an API.
func New(cfg Config) *API {
	p := parser.NewParser(parser.Options{})
	return &API{Config: cfg, parser: p, engine: promeval.NewEngine(promql.EngineOpts{
		Logger: cfg.Logger, Parser: p, MaxSamples: maxSamples, Timeout: cfg.Timeout, LookbackDelta: lookback,
		EnableAtModifier: true, EnableNegativeOffset: true,
		NoStepSubqueryIntervalFn: func(int64) int64 { return subqueryStep.Milliseconds() },
	})}
}

// Route adds the calls, below /api/v1.
func (a *API) Route(router chi.Router) {
	router = router.With(a.Gate.Guard(gatekeeper.Rule{Need: gatekeeper.Read, Refuse: Refuse}))
	for path, answer := range map[string]func(*call) (any, error){
		"/query": a.query, "/query_range": a.queryRange, "/query_exemplars": a.exemplars,
		"/series": a.series, "/labels": a.labelNames, "/label/{name}/values": a.labelValues, "/metadata": a.metadata,
		"/status/buildinfo": constant(map[string]string{"version": prometheusVersion, "application": "Gaugehouse"}),
		"/rules":            a.rules, "/alerts": a.alerts,
	} {
		router.Get(path, a.serve(answer))
		router.Post(path, a.serve(answer))
	}
}

func constant(data any) func(*call) (any, error) {
	return func(*call) (any, error) { return data, nil }
}

func (a *API) serve(answer func(*call) (any, error)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		r.Body = http.MaxBytesReader(w, r.Body, maxFormBytes)
		c := &call{api: a, request: r, project: gatekeeper.GrantOf(r.Context()).Project()}
		defer c.finish()
		var data any
		err := c.begin()
		if err == nil {
			data, err = answer(c)
		}
		// A client that stops reading must not hold the result, and its turn, for ever.
		_ = http.NewResponseController(w).SetWriteDeadline(time.Now().Add(a.Timeout))
		if err != nil {
			writeError(w, err)
			return
		}
		writeData(w, data, c.warnings, c.infos)
	}
}

// call is one request.
type call struct {
	api             *API
	request         *http.Request
	ctx             context.Context
	project         schema.Project
	warnings, infos []string
	// cleanUps run, last first, once the reply is written.
	cleanUps []func()
}

func (c *call) begin() error {
	if err := c.request.ParseForm(); err != nil {
		return badData{err}
	}
	timeout, err := c.duration("timeout", c.api.Timeout)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(c.request.Context(), min(timeout, c.api.Timeout))
	c.ctx, c.cleanUps = ctx, append(c.cleanUps, cancel)
	return nil
}

func (c *call) open() (*promstore.Store, error) {
	store, leave, err := c.api.Open(c.ctx, c.project)
	if err != nil {
		return nil, unavailable{err}
	}
	c.cleanUps = append(c.cleanUps, leave)
	return store, nil
}

func (c *call) finish() {
	for i := len(c.cleanUps) - 1; i >= 0; i-- {
		c.cleanUps[i]()
	}
}
