package e2e

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/exporters/otlp/otlpmetric/otlpmetricgrpc"
	"go.opentelemetry.io/otel/exporters/otlp/otlpmetric/otlpmetrichttp"
	"go.opentelemetry.io/otel/metric"
	sdk "go.opentelemetry.io/otel/sdk/metric"
	"go.opentelemetry.io/otel/sdk/metric/metricdata"
	"go.opentelemetry.io/otel/sdk/resource"
)

type newExporter func(context.Context, *server, string, sdk.TemporalitySelector) (sdk.Exporter, error)

func httpExporter(ctx context.Context, s *server, project string, temporality sdk.TemporalitySelector) (sdk.Exporter, error) {
	return otlpmetrichttp.New(ctx, otlpmetrichttp.WithEndpointURL(s.otlpHTTP+"/v1/metrics"), otlpmetrichttp.WithTimeout(patience),
		otlpmetrichttp.WithHeaders(map[string]string{projectHeader: project}), otlpmetrichttp.WithTemporalitySelector(temporality))
}

func grpcExporter(ctx context.Context, s *server, project string, temporality sdk.TemporalitySelector) (sdk.Exporter, error) {
	return otlpmetricgrpc.New(ctx, otlpmetricgrpc.WithEndpointURL(s.otlpGRPC), otlpmetricgrpc.WithTimeout(patience),
		otlpmetricgrpc.WithHeaders(map[string]string{projectHeader: project}), otlpmetricgrpc.WithTemporalitySelector(temporality))
}

// runApplication exports each kind of instrument twice, and once more as it stops.
func runApplication(t *testing.T, s *server, project string, connect newExporter, temporality metricdata.Temporality) {
	t.Helper()
	ctx := t.Context()
	exporter, err := connect(ctx, s, project, func(sdk.InstrumentKind) metricdata.Temporality { return temporality })
	require.NoError(t, err)
	provider := sdk.NewMeterProvider(
		sdk.WithResource(resource.NewSchemaless(attribute.String("service.name", "mailer"))),
		sdk.WithReader(sdk.NewPeriodicReader(exporter, sdk.WithInterval(time.Hour), sdk.WithTimeout(patience))),
		sdk.WithView(sdk.NewView(sdk.Instrument{Name: "jobs.size"},
			sdk.Stream{Aggregation: sdk.AggregationBase2ExponentialHistogram{MaxSize: 160, MaxScale: 20}})))
	meter := provider.Meter("e2e")
	done, err := meter.Int64Counter("jobs.done", metric.WithUnit("{job}"))
	require.NoError(t, err)
	active, err := meter.Int64UpDownCounter("jobs.active")
	require.NoError(t, err)
	load, err := meter.Float64Gauge("jobs.load")
	require.NoError(t, err)
	duration, err := meter.Float64Histogram("jobs.duration")
	require.NoError(t, err)
	size, err := meter.Float64Histogram("jobs.size")
	require.NoError(t, err)

	mail := metric.WithAttributes(attribute.String("queue", "mail"))
	for _, round := range []struct {
		done, active int64
		load         float64
		observations []float64
	}{
		{3, 5, 2.75, []float64{1, 10}},
		{4, -2, 0.1, []float64{0.5, 2.5}},
	} {
		done.Add(ctx, round.done, mail)
		done.Add(ctx, 100, metric.WithAttributes(attribute.String("queue", "other")))
		active.Add(ctx, round.active, mail)
		load.Record(ctx, round.load, mail)
		for _, observation := range round.observations {
			duration.Record(ctx, observation, mail)
			size.Record(ctx, observation, mail)
		}
		require.NoError(t, provider.ForceFlush(ctx))
	}
	require.NoError(t, provider.Shutdown(ctx))
}

func TestGoSDK(t *testing.T) {
	t.Parallel()
	s := serveShared(t)
	histogram := map[string]float64{"increase": 4, "count": 4, "sum": 14, "avg": 3.5, "min": 0.5, "max": 10}
	for protocol, connect := range map[string]newExporter{"http": httpExporter, "grpc": grpcExporter} {
		for name, c := range map[string]struct {
			temporality metricdata.Temporality
			active      map[string]float64
		}{
			"cumulative": {metricdata.CumulativeTemporality, map[string]float64{"last": 3, "max": 5}},
			"delta":      {metricdata.DeltaTemporality, map[string]float64{"increase": 3, "min": -2}},
		} {
			project := protocol + "/" + name
			t.Run(project, func(t *testing.T) {
				runApplication(t, s, project, connect, c.temporality)
				for metricName, functions := range map[string]map[string]float64{
					"jobs.done": {"increase": 7}, "jobs.active": c.active, "jobs.load": {"last": 0.1, "max": 2.75},
					"jobs.duration": histogram, "jobs.size": histogram,
				} {
					for function, want := range functions {
						results := s.recent(t, project, selection(function,
							filter("__name__", "eq", metricName), filter("queue", "eq", "mail"), filter("service.name", "eq", "mailer")))
						require.Len(t, results, 1, "%s of %s", function, metricName)
						assert.Equal(t, want, results[0].value(), "%s of %s", function, metricName)
					}
				}

				byQueue := map[string]float64{}
				for _, r := range s.recent(t, project, selection("increase", filter("__name__", "eq", "jobs.done"))) {
					assert.Equal(t, "{job}", r.Unit)
					byQueue[r.Attributes["queue"]] += r.value()
				}
				assert.Equal(t, map[string]float64{"mail": 7, "other": 200}, byQueue)
			})
		}
	}
}
