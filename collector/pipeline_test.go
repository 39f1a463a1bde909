package collector_test

import (
	"context"
	"errors"
	"net"
	"net/http"
	"testing"

	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/pdata/pmetric"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/metadata"

	"gitlab.com/gaugehouse/gaugehouse/collector"
	"gitlab.com/gaugehouse/gaugehouse/ingester"
)

const dropDebug = `
processors:
  filter:
    metric_conditions: ['metric.name == "debug"']
service: {pipelines: {metrics: {processors: [filter]}}}`

func TestProcessors(t *testing.T) {
	t.Setenv("TEST_REGION", "eu")
	sink := &recorder{}
	s := start(t, sink, `
processors:
  filter:
    metric_conditions: ['metric.name == "debug"']
  transform:
    metric_statements: ['set(metric.name, "new") where metric.name == "old"']
  resource:
    attributes: [{key: region, value: "${env:TEST_REGION}", action: upsert}]
  attributes:
    actions: [{key: method, value: POST, action: update}]
service:
  pipelines:
    metrics:
      processors: [filter, transform, resource, attributes]`)

	processed := gauges(1, "new")
	resource := processed.ResourceMetrics().At(0)
	resource.Resource().Attributes().PutStr("region", "eu")
	resource.ScopeMetrics().At(0).Metrics().At(0).Gauge().DataPoints().At(0).Attributes().PutStr("method", "POST")
	want := []write{{"acme/shop", encode(t, protobufType, processed)}}

	for _, contentType := range contentTypes {
		r := s.post(t, contentType, encode(t, contentType, gauges(1, "debug", "old")), "X-Scope-OrgID", "acme/shop")
		require.Equal(t, http.StatusOK, r.code, "%s", r.body)
		require.Equal(t, want, sink.take())
	}
	ctx := metadata.AppendToOutgoingContext(t.Context(), "x-scope-orgid", "acme/shop")
	_, err := s.call(ctx, encode(t, protobufType, gauges(1, "debug", "old")))
	require.NoError(t, err)
	require.Equal(t, want, sink.take())

	_, err = s.call(ctx, encode(t, protobufType, gauges(1, "debug")))
	require.NoError(t, err)
	require.Empty(t, sink.take())
}

func TestProcessorsGetOnlySoundProtobuf(t *testing.T) {
	s := start(t, &recorder{}, dropDebug)
	body := encode(t, protobufType, gauges(1, "a"))
	s.post(t, protobufType, body[:len(body)-1]).requireRefusal(t, 400, protobufType, "not an OTLP metrics request")

	deep := pmetric.NewMetrics()
	value := deep.ResourceMetrics().AppendEmpty().Resource().Attributes().PutEmpty("deep")
	for range 1000 {
		value = value.SetEmptySlice().AppendEmpty()
	}
	s.post(t, protobufType, encode(t, protobufType, deep)).requireRefusal(t, 400, protobufType, "recursion depth")
}

const twoPipelines = `
processors:
  filter/a: {metric_conditions: ['metric.name != "a"']}
  filter/b: {metric_conditions: ['metric.name != "b"']}
service:
  pipelines:
    metrics/a: {processors: [filter/a]}
    metrics/b: {receivers: [otlp], processors: [filter/b], exporters: [gaugehouse]}`

func TestOutcomesOfPipelinesAddUp(t *testing.T) {
	sink := answering(ingester.Outcome{Rejected: 1, Reason: "too old"}, nil)
	response, err := start(t, sink, twoPipelines).call(t.Context(), encode(t, protobufType, gauges(1, "a", "b", "c")))
	require.NoError(t, err)
	require.EqualValues(t, 2, response.GetPartialSuccess().GetRejectedDataPoints())
	require.Equal(t, "too old", response.GetPartialSuccess().GetErrorMessage())
	require.ElementsMatch(t, []write{
		{"default/default", encode(t, protobufType, gauges(1, "a"))},
		{"default/default", encode(t, protobufType, gauges(1, "b"))},
	}, sink.take())
}

func TestAnyPipelineCanAskForARetry(t *testing.T) {
	failures := make(chan error, 2)
	failures <- errors.New("the buffer is full")
	failures <- ingester.ErrMalformed
	sink := &recorder{answer: func(context.Context) (ingester.Outcome, error) { return ingester.Outcome{}, <-failures }}
	_, err := start(t, sink, twoPipelines).call(t.Context(), encode(t, protobufType, gauges(1, "a", "b")))
	requireStatus(t, err, codes.Unavailable, "the buffer is full")
}

func TestProcessorErrorIsLoggedAndNotRetried(t *testing.T) {
	s := start(t, &recorder{}, `
processors:
  transform:
    error_mode: propagate
    metric_statements: ['set(datapoint.attributes["x"], ParseJSON(datapoint.attributes["route"]))']
service: {pipelines: {metrics: {processors: [transform]}}}`)
	_, err := s.call(t.Context(), encode(t, protobufType, gauges(1, "a")))
	requireStatus(t, err, codes.InvalidArgument, "ParseJSON")
	require.NoError(t, s.Shutdown(t.Context()))
	require.Contains(t, s.logs.String(), "level=ERROR")
}

func TestSectionsThatMeanTheDefault(t *testing.T) {
	for _, section := range []string{
		"{}", "processors:", "service:", "service: {pipelines: {metrics: }}", "{receivers: {otlp: }, exporters: {gaugehouse: }}",
	} {
		sink := &recorder{}
		s := start(t, sink, section)
		s.post(t, protobufType, []byte("raw"))
		require.Equal(t, []write{{"default/default", []byte("raw")}}, sink.take(), section)
		require.NoError(t, s.Shutdown(t.Context()))
		require.Empty(t, s.logs.String())
	}
}

func TestBadSections(t *testing.T) {
	for section, cause := range map[string]string{
		"processors: {batch: }":                                    "before they are on disk",
		"processors: {batch/big: {timeout: 1s}}":                   "before they are on disk",
		"service: {pipelines: {metrics: {processors: [batch]}}}":   "before they are on disk",
		"processors: {filter: }":                                   `"filter" is in no pipeline`,
		"processors: {sieve: }":                                    `unknown type: "sieve"`,
		"procesors: {filter: }":                                    "procesors",
		"receivers: {otlp: {protocols: {grpc: }}}":                 "--otlp-grpc-listen",
		"receivers: {otlp/2: }":                                    `the only receiver is "otlp"`,
		"exporters: {gaugehouse: {sending_queue: {enabled: yes}}}": "sending_queue",
		"service: {pipelines: {metrics: {processors: [filter]}}}":  `"filter" which is not configured`,
		"service: {pipelines: {metrics: [filter]}}":                "service::pipelines::metrics must be a map",
		"service: {pipelines: {traces: }}":                         "not supported",
		"service: {telemetry: {metrics: {level: detailed}}}":       "telemetry",
		"{processors: {transform: {metric_statements: ['sett(metric.name)']}}, service: {pipelines: {metrics: {processors: [transform]}}}}": "sett",
	} {
		t.Run(section, func(t *testing.T) {
			config := configure(t, &recorder{}, section).config
			_, err := collector.Start(t.Context(), config)
			require.ErrorContains(t, err, cause)
			require.ErrorIs(t, config.HTTP.Close(), net.ErrClosed)
			require.ErrorIs(t, config.GRPC.Close(), net.ErrClosed)
		})
	}
}
