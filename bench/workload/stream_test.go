package workload

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/pdata/pmetric"
)

func TestAStreamHasEachExportOnceAndARestartBeginsANewCount(t *testing.T) {
	const first = 10
	fleet := New(Spec{Seed: 1, Start: time.Unix(1_800_000_000, 0), Pods: 7, Exports: 150, Every: time.Minute, RestartEvery: 100})
	points, restarts := 0, 0
	latest := map[string]pmetric.NumberDataPoint{} // of each pod's first counter
	for _, batches := range fleet.Stream(first) {
		for _, request := range batches {
			metrics, err := new(pmetric.ProtoUnmarshaler).UnmarshalMetrics(request.Write(nil))
			require.NoError(t, err)
			points += metrics.DataPointCount()
			for _, resource := range metrics.ResourceMetrics().All() {
				name, _ := resource.Resource().Attributes().Get("k8s.pod.name")
				point := resource.ScopeMetrics().At(0).Metrics().At(0).Sum().DataPoints().At(0)
				if before, seen := latest[name.Str()]; seen {
					require.WithinDuration(t, before.Timestamp().AsTime().Add(time.Minute), point.Timestamp().AsTime(), maxJitter)
					restarted := point.StartTimestamp() != before.StartTimestamp()
					require.Equal(t, restarted, point.DoubleValue() < before.DoubleValue())
					if restarted {
						restarts++
						require.Greater(t, point.StartTimestamp(), before.Timestamp())
					}
				}
				latest[name.Str()] = point
			}
		}
	}
	require.Equal(t, (fleet.Exports-first)*fleet.PointsPerExport(), points)
	require.GreaterOrEqual(t, restarts, fleet.Pods-1)
}
