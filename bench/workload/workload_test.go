package workload

import (
	"bytes"
	"fmt"
	"io"
	"testing"
	"time"

	"github.com/klauspost/compress/gzip"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/pmetric"
)

var small = Spec{Seed: 7, Start: time.Unix(1_800_000_000, 0), Pods: 27, Exports: 6, Histograms: true, Replacements: 2}

func encode(t *testing.T, spec Spec, encoding Encoding) [][]Request {
	t.Helper()
	requests, err := New(spec).Requests(t.Context(), encoding)
	require.NoError(t, err)
	return requests
}

func decode(t *testing.T, body []byte, encoding Encoding) pmetric.Metrics {
	t.Helper()
	if encoding.Gzip {
		r, err := gzip.NewReader(bytes.NewReader(body))
		require.NoError(t, err)
		body, err = io.ReadAll(r)
		require.NoError(t, err)
	}
	var unmarshaler pmetric.Unmarshaler = new(pmetric.ProtoUnmarshaler)
	if encoding.JSON {
		unmarshaler = new(pmetric.JSONUnmarshaler)
	}
	metrics, err := unmarshaler.UnmarshalMetrics(body)
	require.NoError(t, err)
	return metrics
}

// tally sums decoded points by metric, pod and minute: gauges' values, and the others' increments.
type tally struct {
	points int
	last   map[string]float64
	sums   map[string]Answer
}

func (y *tally) addResource(t *testing.T, resource pmetric.ResourceMetrics) {
	require.Equal(t, 12, resource.Resource().Attributes().Len())
	pod, _ := resource.Resource().Attributes().Get("k8s.pod.name")
	for _, m := range resource.ScopeMetrics().At(0).Metrics().All() {
		add := func(attributes pcommon.Map, at pcommon.Timestamp, value float64) {
			y.points++
			if m.Type() != pmetric.MetricTypeGauge {
				series := fmt.Sprint(m.Name(), pod.Str(), attributes.AsRaw())
				value, y.last[series] = value-y.last[series], value
			}
			if y.sums[m.Name()] == nil {
				y.sums[m.Name()] = Answer{}
			}
			minute := (at.AsTime().UnixMilli() + 59_999) / 60_000 * 60
			y.sums[m.Name()][Point{"{k8s.pod.name=" + pod.Str() + "}", minute}] += value
		}
		switch m.Type() {
		case pmetric.MetricTypeGauge:
			for _, p := range m.Gauge().DataPoints().All() {
				add(p.Attributes(), p.Timestamp(), float64(p.IntValue()))
			}
		case pmetric.MetricTypeSum:
			require.True(t, m.Sum().IsMonotonic())
			require.Equal(t, pmetric.AggregationTemporalityCumulative, m.Sum().AggregationTemporality())
			for _, p := range m.Sum().DataPoints().All() {
				require.Less(t, p.StartTimestamp(), p.Timestamp())
				add(p.Attributes(), p.Timestamp(), p.DoubleValue()+float64(p.IntValue()))
			}
		default:
			for _, p := range m.Histogram().DataPoints().All() {
				var count uint64
				for _, n := range p.BucketCounts().All() {
					count += n
				}
				require.Equal(t, p.Count(), count)
				require.Equal(t, p.ExplicitBounds().Len()+1, p.BucketCounts().Len())
				add(p.Attributes(), p.Timestamp(), float64(count))
			}
		}
	}
}

func TestBytesDecodeToTheFleetsAnswers(t *testing.T) {
	fleet := New(small)
	scope := Scope{Project: DefaultProject, Start: small.Start.Unix() - 1, End: small.End().Unix(), Step: 60}
	for _, encoding := range []Encoding{{}, {JSON: true}, {Gzip: true}, {Shuffled: true}} {
		t.Run(fmt.Sprintf("%+v", encoding), func(t *testing.T) {
			got := tally{last: map[string]float64{}, sums: map[string]Answer{}}
			for _, batches := range encode(t, small, encoding) {
				for _, request := range batches {
					for _, resource := range decode(t, request.Body, encoding).ResourceMetrics().All() {
						got.addResource(t, resource)
					}
				}
			}
			require.Equal(t, small.Pods*small.Exports*220, got.points)
			require.Equal(t, fleet.Points(), got.points)
			require.Greater(t, len(got.last), 2*small.Pods*112, "pods are replaced")
			for _, m := range fleet.Metrics {
				q := Query{Metric: m.Name, Function: "increase", Interval: time.Minute, By: []string{"k8s.pod.name"}, Across: "sum"}
				if m.Kind == Gauge {
					q.Function = "sum"
				}
				want, err := fleet.Answer(q, scope)
				require.NoError(t, err)
				require.InDeltaMapValues(t, want, got.sums[m.Name], 1e-9, m.Name)
			}
		})
	}
}

func TestTheSeedDecidesTheBytes(t *testing.T) {
	shuffled, other := Encoding{Shuffled: true}, small
	other.Seed++
	first := encode(t, small, shuffled)
	require.Equal(t, first, encode(t, small, shuffled))
	require.NotEqual(t, first[0][0].Body, encode(t, other, shuffled)[0][0].Body)
	require.NotEqual(t, first[0][0].Body, encode(t, small, Encoding{})[0][0].Body)
}

func TestTheFirstExportsAreAShorterFleet(t *testing.T) {
	long := Spec{Seed: 7, Start: small.Start, Pods: 3, Exports: 9}
	short := long
	short.Exports = 4
	q := Query{Metric: "http.requests", Function: "increase", Interval: time.Hour, Across: "sum"}
	scope := Scope{Project: DefaultProject, Start: long.Start.Unix() - 1, End: long.End().Unix(), Step: 3600}
	want, err := New(short).Answer(q, scope)
	require.NoError(t, err)
	require.NotEmpty(t, want)
	got, err := New(long).First(short.Exports).Answer(q, scope)
	require.NoError(t, err)
	require.Equal(t, want, got)
}

func TestEachTenantHasItsOwnRequests(t *testing.T) {
	spec := Spec{Start: small.Start, Pods: 3, Exports: 2, Tenants: true}
	batches := encode(t, spec, Encoding{})[1]
	require.Len(t, batches, 3)
	require.Equal(t, "tenant-2/app", batches[2].Project)
	require.Equal(t, 200, decode(t, batches[2].Body, Encoding{}).DataPointCount())
}
