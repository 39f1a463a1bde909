package remotewrite

import (
	"fmt"
	"testing"
	"time"

	"github.com/prometheus/prometheus/prompb"
	writev2 "github.com/prometheus/prometheus/prompb/io/prometheus/write/v2"
	"github.com/stretchr/testify/require"

	"gitlab.com/gaugehouse/gaugehouse/ingester/accept"
	"gitlab.com/gaugehouse/gaugehouse/schema"
)

var (
	now    = time.UnixMilli(500)
	target = accept.Target{Project: schema.DefaultProject, Earliest: nanos(-1000), Latest: nanos(2e12)}
)

// encode gives 2.0 what it has beyond 1.0: a start, and help for each series.
func encode(t testing.TB, version Version, all []prompb.TimeSeries) []byte {
	if version == V1 {
		encoded, err := (&prompb.WriteRequest{Timeseries: all}).Marshal()
		require.NoError(t, err)
		return encoded
	}
	var request writev2.Request
	symbols := writev2.NewSymbolTable()
	references := func(labels []prompb.Label) (all []uint32) {
		for _, l := range labels {
			all = append(all, symbols.Symbolize(l.Name), symbols.Symbolize(l.Value))
		}
		return all
	}
	for _, from := range all {
		to := writev2.TimeSeries{LabelsRefs: references(from.Labels), Metadata: writev2.Metadata{
			Type: writev2.Metadata_METRIC_TYPE_COUNTER, HelpRef: symbols.Symbolize("What the process has done since it began."),
		}}
		for _, s := range from.Samples {
			to.Samples = append(to.Samples, writev2.Sample{Value: s.Value, Timestamp: s.Timestamp, StartTimestamp: 100})
		}
		for _, h := range from.Histograms {
			if h.IsFloatHistogram() {
				to.Histograms = append(to.Histograms, writev2.FromFloatHistogram(100, h.Timestamp, h.ToFloatHistogram()))
			} else {
				to.Histograms = append(to.Histograms, writev2.FromIntHistogram(100, h.Timestamp, h.ToIntHistogram()))
			}
		}
		for _, e := range from.Exemplars {
			to.Exemplars = append(to.Exemplars, writev2.Exemplar{LabelsRefs: references(e.Labels), Value: e.Value, Timestamp: e.Timestamp})
		}
		request.Timeseries = append(request.Timeseries, to)
	}
	request.Symbols = symbols.Symbols()
	encoded, err := request.Marshal()
	require.NoError(t, err)
	return encoded
}

// scrape is a request of Prometheus's usual size: one sample of each series of ten pods.
func scrape(firstPod int) (all []prompb.TimeSeries) {
	for pod := firstPod; pod < firstPod+10; pod++ {
		for i := range 200 {
			all = append(all, prompb.TimeSeries{
				Labels: []prompb.Label{
					{Name: "__name__", Value: fmt.Sprintf("http_server_thing_%02d_total", i/10)}, {Name: "container", Value: "server"},
					{Name: "instance", Value: fmt.Sprintf("10.0.%d.%d:8080", pod/250, pod%250)}, {Name: "job", Value: fmt.Sprint("shop/service-", pod%20)},
					{Name: "namespace", Value: "shop"}, {Name: "pod", Value: fmt.Sprintf("service-7d4b9c6f5-%05d", pod)},
					{Name: "route", Value: fmt.Sprint("/api/v1/things/", i%5)}, {Name: "status", Value: fmt.Sprint(200 + i%2*300)},
				},
				Samples: []prompb.Sample{{Value: float64(i * pod), Timestamp: 1.8e12 + int64(pod)}},
			})
		}
	}
	return all
}

func BenchmarkDecode(b *testing.B) {
	for name, version := range map[string]Version{"1.0": V1, "2.0": V2} {
		b.Run(name, func(b *testing.B) {
			var requests [][]byte
			for pod := 0; pod < 500; pod += 10 {
				requests = append(requests, encode(b, version, scrape(pod)))
			}
			decoder := NewDecoder(new(Tracker))
			var encoded []byte
			var samples int64
			b.ReportAllocs()
			for i := 0; b.Loop(); i++ {
				var result Result
				encoded, result, _ = decoder.Decode(encoded[:0], requests[i%len(requests)], version, target, now)
				samples += result.Written.Samples
			}
			b.ReportMetric(float64(b.Elapsed())/float64(samples), "ns/sample")
		})
	}
}
