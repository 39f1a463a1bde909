package promeval_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/pmetric"

	"gitlab.com/gaugehouse/gaugehouse/querysvc/promeval"
)

// exponentials returns a request for each point of a series, as an SDK would
// send them: its scale falls as its range grows, and now and then it restarts.
func (d dice) exponentials(t *testing.T, name string, series int, temporality pmetric.AggregationTemporality) (requests [][]byte) {
	var observed []int32 // Each is the index of a bucket at scale 10.
	scale, began := int32(10), origin
	for at := origin; at.Before(origin.Add(length)); at = at.Add(pick(d, 15*time.Second, 15*time.Second, 40*time.Second)) {
		if temporality == pmetric.AggregationTemporalityDelta || d.oneIn(40) {
			observed, scale, began = nil, pick[int32](d, 10, 10, 3), at.Add(-time.Second)
		}
		for range 1 + d.IntN(5) {
			observed = append(observed, int32(d.NormFloat64()*float64(100*(1+len(observed)))))
		}
		for (slices.Max(observed)-slices.Min(observed))>>(10-scale) > 40 {
			scale--
		}
		request := pmetric.NewMetrics()
		metric := request.ResourceMetrics().AppendEmpty().ScopeMetrics().AppendEmpty().Metrics().AppendEmpty()
		metric.SetName(name)
		metric.SetEmptyExponentialHistogram().SetAggregationTemporality(temporality)
		p := metric.ExponentialHistogram().DataPoints().AppendEmpty()
		p.Attributes().PutInt("i", int64(series))
		p.Attributes().PutInt("a", int64(series%3))
		p.SetStartTimestamp(pcommon.NewTimestampFromTime(began))
		p.SetTimestamp(pcommon.NewTimestampFromTime(at))
		p.SetScale(scale)
		p.SetCount(uint64(len(observed)))
		p.SetSum(float64(len(observed)) * 1.25)
		side := []pmetric.ExponentialHistogramDataPointBuckets{p.Positive(), p.Negative()}[series%4/3]
		side.SetOffset(slices.Min(observed) >> (10 - scale))
		counts := make([]uint64, slices.Max(observed)>>(10-scale)-side.Offset()+1)
		for _, index := range observed {
			counts[index>>(10-scale)-side.Offset()]++
		}
		side.BucketCounts().FromRaw(counts)
		encoded, err := (&pmetric.ProtoMarshaler{}).MarshalMetrics(request)
		require.NoError(t, err)
		requests = append(requests, encoded)
	}
	return requests
}

func TestRatesOfNativeHistogramsAgainstTheEngine(t *testing.T) {
	d := dice{rand.New(rand.NewPCG(*seed, 3))}
	var points [][]byte
	for series := range 8 {
		points = append(points, d.exponentials(t, "cumulative", series, pmetric.AggregationTemporalityCumulative)...)
		points = append(points, d.exponentials(t, "delta", series, pmetric.AggregationTemporalityDelta)...)
	}
	c := newCluster(t, d, points, func(n *node, part [][]byte) {
		outcome, err := n.Write(t.Context(), project, slices.Concat(part...))
		require.NoError(t, err)
		require.Zero(t, outcome.Rejected, outcome.Reason)
	})
	for i := range 150 {
		rate := fmt.Sprintf("%s(%s%s[%s]%s)", pick(d, "rate", "increase"), pick(d, "cumulative", "cumulative", "delta"),
			pick(d, "", `{a!="1"}`), pick(d, "1m", "5m", "20m"), pick(d, "", " offset 2m"))
		text := fmt.Sprintf(pick(d, "%s", "sum by (a) (%s)", "histogram_quantile(0.9137, sum(%s))", "sum(histogram_count(%s))", "histogram_sum(%s)"), rate)
		q := promeval.Query{Text: text, Start: origin.Add(length / 4), End: origin.Add(length), Step: pick(d, 0, 97*time.Second), EngineOnly: true}
		if q.Step == 0 {
			q.Start = q.End
		}
		want := answerOf(c.engine.Run(t.Context(), c.live.hot(project), q))
		require.NotEmpty(t, want.numbers, text)
		q.EngineOnly = false
		for name, from := range c.tiers(i < 20) {
			result, err := c.engine.Run(t.Context(), from(project), q)
			require.Empty(t, want.difference(answerOf(result, err)), "seed %d, %s: %s", *seed, name, text)
			if name == "hot" {
				require.NotEqual(t, promeval.Nothing, result.Share, text)
			}
		}
	}
}
