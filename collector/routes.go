package collector

import (
	"github.com/go-chi/chi/v5"

	"gitlab.com/gaugehouse/gaugehouse/collector/remotereceiver"
)

// Route adds the paths at which Prometheus and Mimir take writes. OTLP goes
// through the pipelines as on its own port, and remote write straight to the target.
func (c *Collector) Route(router chi.Router, target remotereceiver.Ingester) {
	remote := remotereceiver.New(target, c.site.Door, c.site.Budget, c.site.Registerer)
	router.Handle("/api/v1/write", remote)
	router.Handle("/api/v1/push", remote)
	c.site.Routes.Add(router, "/otlp", "/api/v1/otlp")
}

// OwnRoutes returns those of the OTLP/HTTP port.
func (c *Collector) OwnRoutes() chi.Routes { return c.site.Router }
