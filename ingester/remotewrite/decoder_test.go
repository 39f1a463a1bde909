package remotewrite

import (
	"strings"
	"testing"

	"github.com/prometheus/prometheus/prompb"
	"github.com/stretchr/testify/require"

	"gitlab.com/gaugehouse/gaugehouse/ingester/accept"
)

func TestSeriesCostNoAllocations(t *testing.T) {
	for _, version := range []Version{V1, V2} {
		decoder, request := NewDecoder(new(Tracker)), encode(t, version, scrape(0))
		var encoded []byte
		var result Result
		allocations := testing.AllocsPerRun(5, func() { encoded, result, _ = decoder.Decode(encoded[:0], request, version, target, now) })
		require.EqualValues(t, 2000, result.Written.Samples)
		require.Less(t, allocations, 20.0, version)
	}
}

func TestASmallRequestCannotGrowWithoutBound(t *testing.T) {
	name := prompb.Label{Name: "__name__", Value: "x"}
	wide := prompb.TimeSeries{Labels: []prompb.Label{name}, Histograms: []prompb.Histogram{{
		Count: &prompb.Histogram_CountInt{CountInt: 2}, Schema: 8, PositiveDeltas: []int64{1, 0},
		PositiveSpans: []prompb.BucketSpan{{Length: 1}, {Offset: accept.MaxBuckets - 2, Length: 1}},
	}}}
	long := prompb.TimeSeries{Labels: []prompb.Label{name}, Samples: []prompb.Sample{{}}}
	for _, key := range "abcdefghij" {
		long.Labels = append(long.Labels, prompb.Label{Name: string(key), Value: strings.Repeat("v", accept.MaxValueBytes)})
	}
	for _, series := range []prompb.TimeSeries{wide, long} {
		all := make([]prompb.TimeSeries, 2000)
		for i := range all {
			all[i] = series
		}
		request := encode(t, V2, all)
		require.Less(t, len(request), 256<<10)
		_, _, err := NewDecoder(new(Tracker)).Decode(nil, request, V2, target, now)
		require.ErrorIs(t, err, accept.ErrTooLarge)
	}
}
