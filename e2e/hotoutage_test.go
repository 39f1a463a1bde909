package e2e

import (
	"fmt"
	"net/http"
	"net/url"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/pmetric"

	"gitlab.com/gaugehouse/gaugehouse/internal/storage/chtest"
)

// A read that waited for a flush would fail here, so this also shows that a hot one forces none.
func TestTheHotStoreAnswersWhileClickHouseIsDown(t *testing.T) {
	t.Parallel()
	const project = "acme/shop"
	clickHouse, now := newLink(t, chtest.DSN(t)), time.Now()
	s := serve(t, t.TempDir(), "--clickhouse", clickHouse.dsn, "--drain-timeout", "1s")
	report := func(ago time.Duration, value int64) {
		metrics := pmetric.NewMetrics()
		metric := metrics.ResourceMetrics().AppendEmpty().ScopeMetrics().AppendEmpty().Metrics().AppendEmpty()
		metric.SetName("depth")
		point := metric.SetEmptyGauge().DataPoints().AppendEmpty()
		point.SetTimestamp(pcommon.NewTimestampFromTime(now.Add(-ago)))
		point.SetIntValue(value)
		request, err := (&pmetric.ProtoMarshaler{}).MarshalMetrics(metrics)
		require.NoError(t, err)
		require.NoError(t, s.export(project, request))
	}
	prometheus := func(path string, form url.Values) (string, error) {
		answer, err := call(http.MethodGet, s.http+"/api/v1/"+path+"?"+form.Encode(), nil, projectHeader, project)
		return string(answer), err
	}
	total := func(since time.Duration) (sum float64, err error) {
		results, err := s.query(project, object{
			"start": now.Add(-since).Unix(), "end": now.Unix(), "step": 60, "queries": object{"A": selection("sum", filter("__name__", "eq", "depth"))},
		})
		for _, r := range results {
			for _, point := range r.Points {
				sum += point[1]
			}
		}
		return sum, err
	}
	report(5*time.Hour, 100)
	report(20*time.Minute, 20)
	require.NoError(t, s.flush())
	s.stop(t)
	s = serve(t, s.dataDir, "--clickhouse", clickHouse.dsn, "--drain-timeout", "1s")
	s.await(t, "stderr", "the hot store is filled")
	clickHouse.state.Store(linkClosed)
	report(10*time.Minute, 3)

	sum, err := total(time.Hour)
	require.NoError(t, err)
	require.EqualValues(t, 23, sum)
	// The second is for Prometheus's engine.
	for _, query := range []string{"sum_over_time(depth[1h])", "sum_over_time(depth[1h] @ end())"} {
		answer, err := prometheus("query", url.Values{"query": {query}})
		require.NoError(t, err)
		require.Contains(t, answer, `"23"`)
	}
	names, err := prometheus("label/__name__/values", url.Values{"start": {fmt.Sprint(now.Add(-time.Hour).Unix())}})
	require.NoError(t, err)
	require.Contains(t, names, `["depth"]`)

	_, err = total(6 * time.Hour)
	require.ErrorIs(t, err, errUnavailable, "a short answer would be wrong")
	_, err = prometheus("query", url.Values{"query": {"sum_over_time(depth[6h])"}})
	require.ErrorIs(t, err, errUnavailable)
}
