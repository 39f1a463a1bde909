package e2e

import (
	"encoding/json"
	"net/http"
	"strings"
	"testing"

	dto "github.com/prometheus/client_model/go"
	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/otel/sdk/metric/metricdata"
)

func TestGreetingsExample(t *testing.T) {
	t.Parallel()
	s := serveShared(t)
	runApplication(t, s, "", httpExporter, metricdata.CumulativeTemporality)
	example := s.await(t, "stdout", `curl (\S+) -d '([^']+)'\n`)
	// This is the type that curl gives to -d.
	answer, err := call(http.MethodPost, example[0], []byte(example[1]), "Content-Type", "application/x-www-form-urlencoded")
	require.NoError(t, err)
	results, err := decodeResults(answer)
	require.NoError(t, err)
	var names []string
	for _, r := range results {
		names = append(names, r.Name)
	}
	require.ElementsMatch(t, []string{"jobs.done", "jobs.done", "jobs.active", "jobs.load", "jobs.duration", "jobs.size"}, names)
}

func TestPipelineFromAFile(t *testing.T) {
	t.Parallel()
	s := serveShared(t, "--config", writeYAML(t, `
retention: 7d
collector:
  processors:
    filter:
      metric_conditions: ['metric.name != "jobs.done"']
    transform:
      metric_statements:
        - set(metric.name, "jobs.finished")
  service:
    pipelines:
      metrics:
        processors: [filter, transform]
`))
	for project, connect := range map[string]newExporter{"acme/http": httpExporter, "acme/grpc": grpcExporter} {
		runApplication(t, s, project, connect, metricdata.DeltaTemporality)
		results := s.recent(t, project, selection("increase", filter("queue", "eq", "mail")))
		require.Len(t, results, 1)
		require.Equal(t, "jobs.finished", results[0].Name)
		require.Equal(t, 7.0, results[0].value())
	}
}

func scrape(t *testing.T, url string) map[string]*dto.MetricFamily {
	t.Helper()
	parser := expfmt.NewTextParser(model.UTF8Validation)
	families, err := parser.TextToMetricFamilies(strings.NewReader(get(t, url+"/metrics")))
	require.NoError(t, err)
	return families
}

func TestOwnMetrics(t *testing.T) {
	t.Parallel()
	s := serveShared(t)
	h := newHistory("acme/shop", "web", 1)
	h.send(t, s, 3)
	require.NoError(t, h.checkAll(s))
	get(t, s.http+"/-/healthy")

	families := scrape(t, s.http)
	only := func(name string) *dto.Metric {
		require.Len(t, families[name].GetMetric(), 1, name)
		return families[name].GetMetric()[0]
	}
	require.EqualValues(t, 3*pointsPerBatch, only("gaugehouse_points_accepted_total").GetCounter().GetValue())
	require.Zero(t, only("gaugehouse_buffer_points").GetGauge().GetValue())
	require.Positive(t, only("go_goroutines").GetGauge().GetValue())
	require.Contains(t, families, "gaugehouse_inserted_rows_total")
}

func TestJSONLogs(t *testing.T) {
	t.Parallel()
	s := serve(t, t.TempDir(), "--log-format", "json", "--log-level", "debug")
	h := newHistory("acme/shop", "web", 1)
	h.send(t, s, 1)
	require.NoError(t, h.checkAll(s))
	s.stop(t)

	var messages []string
	for line := range strings.Lines(s.output("stderr")) {
		var record struct{ Time, Level, Msg string }
		require.NoError(t, json.Unmarshal([]byte(line), &record), line)
		require.NotContains(t, []string{record.Time, record.Level, record.Msg}, "", line)
		messages = append(messages, record.Msg)
	}
	require.Contains(t, messages, "stopping")
}
