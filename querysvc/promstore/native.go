package promstore

import (
	"cmp"
	"errors"
	"math"
	"slices"

	"github.com/prometheus/prometheus/model/histogram"

	"gitlab.com/gaugehouse/gaugehouse/schema"
)

// defaultZeroThreshold is what Prometheus gives an OTLP histogram that states none.
const defaultZeroThreshold = 1e-128

var errBeyondFloats = errors.New("it has buckets beyond the range of a float64")

// native converts a point of an exponential histogram that is not stale, and
// keeps no reference to it. With the Float flag, p.Value is the bits of a float64, in no other form.
func native(verbatim bool, p schema.Point, d *schema.Distribution) (*histogram.FloatHistogram, error) {
	h := &histogram.FloatHistogram{Schema: d.Scale, Count: p.Flags.Number(p.Value), ZeroCount: p.Flags.Number(d.Buckets[0])}
	if p.Flags&schema.HasSum != 0 {
		h.Sum = d.Sum
	}
	if p.Flags&(schema.Delta|schema.GaugeHistogram) != 0 {
		h.CounterResetHint = histogram.GaugeType
	}
	var finer int32
	switch {
	case d.Scale == schema.CustomBuckets:
		h.CustomValues = slices.Clone(d.Bounds)
	case !verbatim && isBeyondFloats(d):
		return nil, errBeyondFloats
	default:
		h.ZeroThreshold = zeroThreshold(verbatim, d)
		// Prometheus has no scale below -4. Each bucket there goes to the topmost of those that it covers.
		finer = max(histogram.ExponentialSchemaMin-d.Scale, 0)
		h.Schema += finer
	}
	positive := 1 + d.Negative.Width
	h.NegativeSpans, h.NegativeBuckets = sparse(p.Flags, d.Negative.Offset, d.Buckets[1:positive], finer)
	h.PositiveSpans, h.PositiveBuckets = sparse(p.Flags, d.Positive.Offset, d.Buckets[positive:], finer)
	if h.Schema > histogram.ExponentialSchemaMax {
		if err := h.ReduceResolution(histogram.ExponentialSchemaMax); err != nil {
			return nil, err
		}
		h.Compact(0)
	}
	return h, nil
}

func zeroThreshold(verbatim bool, d *schema.Distribution) float64 {
	if verbatim {
		return d.Bounds[0]
	}
	return cmp.Or(d.Bounds[0], defaultZeroThreshold)
}

// isBeyondFloats goes by 2^±1075. An index beyond that could overflow at another scale.
func isBeyondFloats(d *schema.Distribution) bool {
	farthest := max(math.Abs(float64(d.Negative.Offset)), math.Abs(float64(d.Positive.Offset)))
	return len(d.Buckets) > 1 && farthest > math.Ldexp(1100, int(d.Scale))+1
}

// sparse leaves out empty buckets. It numbers a bucket by its upper bound, where OpenTelemetry goes by the lower.
func sparse(flags schema.Flags, offset int32, counts []int64, finer int32) (spans []histogram.Span, buckets []float64) {
	next := int32(0)
	for i, count := range counts {
		if count == 0 {
			continue
		}
		index := (offset + int32(i) + 1) << finer
		if len(spans) == 0 || index != next {
			spans = append(spans, histogram.Span{Offset: index - next})
		}
		if buckets == nil {
			buckets = make([]float64, 0, min(len(counts)-i, 64))
		}
		spans[len(spans)-1].Length++
		buckets, next = append(buckets, flags.Number(count)), index+1
	}
	return spans, buckets
}
