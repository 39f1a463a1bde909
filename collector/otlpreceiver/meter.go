package otlpreceiver

import (
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
)

// meters are the receiver's own metrics.
type meters struct {
	requests, receivedBytes, uncompressedBytes *prometheus.CounterVec
	duration                                   *prometheus.HistogramVec
}

func newMeters(registerer prometheus.Registerer) meters {
	auto := promauto.With(registerer)
	return meters{
		requests: auto.NewCounterVec(prometheus.CounterOpts{
			Name: "gaugehouse_otlp_requests_total",
			Help: "OTLP requests answered, by HTTP status or gRPC code.",
		}, []string{"transport", "status"}),
		receivedBytes: auto.NewCounterVec(prometheus.CounterOpts{
			Name: "gaugehouse_otlp_received_bytes_total",
			Help: "Bytes of OTLP bodies, as sent.",
		}, []string{"transport"}),
		uncompressedBytes: auto.NewCounterVec(prometheus.CounterOpts{
			Name: "gaugehouse_otlp_uncompressed_bytes_total",
			Help: "Bytes of OTLP bodies, after decompression.",
		}, []string{"transport"}),
		duration: auto.NewHistogramVec(prometheus.HistogramOpts{
			Name:    "gaugehouse_otlp_request_duration_seconds",
			Help:    "Time from an OTLP request's headers to its answer.",
			Buckets: append([]float64{.001, .0025}, prometheus.DefBuckets...),
		}, []string{"transport"}),
	}
}

// meter is one transport's share of the meters.
type meter struct {
	requests                         *prometheus.CounterVec
	receivedBytes, uncompressedBytes prometheus.Counter
	duration                         prometheus.Observer
}

func (m meters) of(transport string) *meter {
	return &meter{
		requests:          m.requests.MustCurryWith(prometheus.Labels{"transport": transport}),
		receivedBytes:     m.receivedBytes.WithLabelValues(transport),
		uncompressedBytes: m.uncompressedBytes.WithLabelValues(transport),
		duration:          m.duration.WithLabelValues(transport),
	}
}

func (m *meter) answered(status string, began time.Time) {
	m.requests.WithLabelValues(status).Inc()
	m.duration.Observe(time.Since(began).Seconds())
}
