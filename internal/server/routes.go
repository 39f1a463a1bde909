package server

import (
	"context"
	"fmt"
	"io"
	"net/http"

	"github.com/go-chi/chi/v5"
	"github.com/go-chi/chi/v5/middleware"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"gitlab.com/gaugehouse/gaugehouse/internal/gatekeeper"
	"gitlab.com/gaugehouse/gaugehouse/internal/lifecycle"
)

func (s *Server) routes() http.Handler {
	router := chi.NewRouter()
	router.Use(localOnly, middleware.GetHead, middleware.SetHeader("X-Content-Type-Options", "nosniff"))
	router.Get("/", func(w http.ResponseWriter, _ *http.Request) { s.greet(w) })
	// The listener is served only once writes are taken, and they are also while ClickHouse is away.
	for _, probe := range []string{"/-/ready", "/-/healthy"} {
		router.Get(probe, operation(func(context.Context) error { return nil }))
	}
	router.Post("/-/flush", operation(s.ingester.Flush))
	router.Post("/-/compact", operation(func(ctx context.Context) error { return lifecycle.Compact(ctx, s.db) }))
	router.Method(http.MethodGet, "/metrics", promhttp.HandlerFor(s.registry, promhttp.HandlerOpts{}))
	router.Mount("/debug", middleware.Profiler())
	s.routeLimits(router)
	s.rules.Route(router)
	s.queries.Route(router, s.rules)
	s.collector.Route(router, s.ingester)
	return router
}

func localOnly(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if err := gatekeeper.CheckLocal(r.Host, r.Header.Get("Origin")); err != nil {
			http.Error(w, err.Error(), http.StatusForbidden)
			return
		}
		next.ServeHTTP(w, r)
	})
}

func operation(run func(context.Context) error) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if err := run(r.Context()); err != nil {
			http.Error(w, err.Error(), http.StatusServiceUnavailable)
			return
		}
		_, _ = io.WriteString(w, "ok\n")
	}
}

// greet tells a newcomer where to send and where to look.
func (s *Server) greet(out io.Writer) {
	at := s.Addresses()
	_, _ = fmt.Fprintf(out, `Gaugehouse %s is ready, with its data in %s

Send OpenTelemetry metrics to
  OTLP/HTTP  http://%s
  OTLP/gRPC  http://%s
  for example: export OTEL_EXPORTER_OTLP_ENDPOINT=http://%[3]s
or Prometheus remote write to http://%[5]s/api/v1/write

Look at the last hour of every metric with
  curl http://%[5]s/query/default/default/metrics -d '{"queries":{"A":{"filters":[{"key":"__name__","operator":"re","value":".+"}]}}}'
or give Grafana a Prometheus data source at http://%[5]s

Its own metrics are at http://%[5]s/metrics
`, s.cfg.Version, s.cfg.DataDir, at.OTLPHTTP, at.OTLPGRPC, at.HTTP)
}
