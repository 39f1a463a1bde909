package collector

import (
	"net/http"

	"github.com/go-chi/chi/v5"

	"gitlab.com/gaugehouse/gaugehouse/collector/remotereceiver"
)

// Route adds the paths at which Prometheus and Mimir take writes. OTLP goes
// through the pipelines as on its own port, and remote write straight to the target.
func (c *Collector) Route(router chi.Router, target remotereceiver.Ingester) {
	remote := remotereceiver.New(target, c.site.Budget, c.site.Registerer)
	router.Handle("/api/v1/write", remote)
	router.Handle("/api/v1/push", remote)
	for _, prefix := range []string{"/otlp", "/api/v1/otlp"} {
		router.Handle(prefix+"/v1/{signal:(metrics|traces|logs)}", http.StripPrefix(prefix, c.site.Handler))
	}
}
